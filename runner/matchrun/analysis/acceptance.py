"""What `accept` is about to do, and what it did."""

from matchrun.gate.acceptance import Acceptance
from matchrun.plumbing.console import Page, styled
from matchrun.plumbing.text import counted, printable, some_of
from matchrun.reports.content.cases import Line, explain_change, explain_failure
from matchrun.reports.content.overview import told


def render_plan(plan: Acceptance) -> str:
    page, warnings = Page(), []
    page.line(f"Accepting {plan.run.name} into {plan.path}")
    if plan.starts_partial:
        warnings.append("starts from a partial run, and will not guard the other cases")
    warnings += [f"changes {change}" for change in plan.option_changes]
    if plan.unanswered:
        warnings.append(f"has no verdict on: {some_of(plan.unanswered)}")
    if plan.spared:
        warnings.append(f"keeps the older answer of what is in quarantine: {some_of(plan.spared)}")
    for warning in warnings:
        page.line(styled(f"  {warning}", "warn"))
    for line in told(plan.findings):
        page.line(styled(f"  {line}", "bad"))
    for case_id, outcome in plan.forgiven.items():
        why = _first(explain_failure(outcome)) if outcome else ": this run does not have it"
        page.line(styled(f"  forgives {case_id}", "bad"), why)
    for change in plan.slipped:
        name = styled(f"  takes a worse list for {change.case.case_id}", "bad")
        page.line(name, _first(explain_change(change)))
    return str(page)


def _first(lines: list[Line]) -> str:
    return f": {lines[0].text}" if lines else ""


def render_result(plan: Acceptance) -> str:
    held, guarded = counted(len(plan.baseline.entries), "case"), plan.baseline.guarded_count
    changes = f"{plan.newly_guarded:,} added, {len(plan.forgiven):,} forgiven"
    return printable(f"{plan.path} now holds {held} and guards {guarded:,}: {changes}.") + "\n"
