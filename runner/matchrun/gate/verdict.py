"""The one word for a run, and the exit code that goes with it."""

from collections.abc import Sequence
from enum import StrEnum

from matchrun.gate.gates import Gate
from matchrun.plumbing.errors import Exit
from matchrun.scoring.diff import Diff


class Verdict(StrEnum):
    """Each compares equal to its text. The last four are given only where no gate was asked for."""

    NO_VERDICT = "no verdict"
    GATE_NOT_APPLIED = "gate not applied"
    FAIL = "fail"
    PASS = "pass"
    REGRESSED = "regressed"
    IMPROVED = "improved"
    NO_REGRESSION = "no regression"
    SCORED = "scored"

    @property
    def exit_code(self) -> Exit:
        return {
            Verdict.NO_VERDICT: Exit.NO_VERDICT,
            Verdict.GATE_NOT_APPLIED: Exit.BAD_INPUT,
            Verdict.FAIL: Exit.FAILED,
        }.get(self, Exit.OK)


def verdict_of(gate: Gate | None, diffs: Sequence[Diff], *, can_be_judged: bool) -> Verdict:
    """Any of `diffs` can say that the run is worse, but only the first that it is better."""
    if not can_be_judged:
        return Verdict.NO_VERDICT
    if gate:
        if gate.obstacles:
            return Verdict.GATE_NOT_APPLIED
        return Verdict.FAIL if gate.is_red else Verdict.PASS
    if any(diff.is_worse for diff in diffs):
        return Verdict.REGRESSED
    compared = [diff for diff in diffs if any(change.pair for change in diff.changes)]
    if not compared or compared[0].drift.has_too_many_newcomers:
        return Verdict.SCORED
    return Verdict.IMPROVED if compared[0].is_better else Verdict.NO_REGRESSION
