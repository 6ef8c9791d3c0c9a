"""What `accept` is about to do, and what it did."""

from collections.abc import Sequence
from pathlib import Path

from matchrun.gate.acceptance import Acceptance
from matchrun.reports.console import Page, styled
from matchrun.reports.findings import explain_failure
from matchrun.scoring.outcomes import Outcome
from matchrun.text import counted, printable, some_of


def render_plan(plan: Acceptance, run_name: str, path: Path, outcomes: Sequence[Outcome]) -> str:
    page = Page()
    page.line(f"Accepting {run_name} into {path}")
    if plan.starts_partial:
        page.line(styled("  starts from a partial run, and will not guard the other cases", "warn"))
    for change in plan.option_changes:
        page.line(styled(f"  changes {change}", "warn"))
    if unanswered := [outcome.case.case_id for outcome in outcomes if outcome.error is not None]:
        page.line(styled(f"  has no verdict on: {some_of(unanswered)}", "warn"))
    for case_id, outcome in plan.forgiven.items():
        why = explain_failure(outcome)[0].text if outcome else "this run does not have it"
        page.line(styled(f"  forgives {case_id}", "bad"), f": {why}")
    return str(page)


def render_result(plan: Acceptance, path: Path) -> str:
    listed = counted(len(plan.baseline.passing), "case")
    changes = f"{plan.added:,} added, {len(plan.forgiven):,} forgiven"
    return printable(f"{path} now lists {listed}: {changes}.") + "\n"
