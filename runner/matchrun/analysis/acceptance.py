"""What `accept` is about to do, and what it did."""

from collections.abc import Iterator

from matchrun.gate.acceptance import Acceptance
from matchrun.plumbing.console import joined, styled
from matchrun.plumbing.text import counted, some_of
from matchrun.reports.content.cases import Line, explain_change, explain_failure
from matchrun.reports.content.overview import told


def plan_lines(plan: Acceptance) -> Iterator[str]:
    yield f"Accepting {plan.run.name} into {plan.path}"
    yield from (styled(f"  {warning}", "warn") for warning in _warnings(plan))
    yield from (styled(f"  {line}", "bad") for line in told(plan.findings))
    for case_id, outcome in plan.forgiven.items():
        why = explain_failure(outcome) if outcome else [Line("this run does not have it")]
        yield _loss(f"forgives {case_id}", why)
    for change in plan.slipped:
        yield _loss(f"takes a worse list for {change.case.case_id}", explain_change(change))


def _warnings(plan: Acceptance) -> Iterator[str]:
    if plan.starts_partial:
        yield "starts from a partial run, and will not guard the other cases"
    yield from (f"changes {change}" for change in plan.option_changes)
    if plan.unanswered:
        yield f"has no verdict on: {some_of(plan.unanswered)}"
    if plan.spared:
        yield f"keeps the older answer of what is in quarantine: {some_of(plan.spared)}"


def _loss(what: str, why: list[Line]) -> str:
    return joined(styled(f"  {what}", "bad"), why[0].text if why else "", gap=": ")


def result_line(plan: Acceptance) -> str:
    held, guarded = counted(len(plan.baseline.entries), "case"), plan.baseline.guarded_count
    changes = f"{plan.newly_guarded:,} added, {len(plan.forgiven):,} forgiven"
    return f"{plan.path} now holds {held} and guards {guarded:,}: {changes}."
