"""What the rules find, the one word for it, and the exit code that goes with that word."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from matchrun.plumbing.errors import Exit
from matchrun.scoring.diff import Diff


class Verdict(StrEnum):
    """The gravest comes first. Each compares equal to its text."""

    NO_VERDICT = "no verdict"
    GATE_NOT_APPLIED = "gate not applied"
    FAIL = "fail"
    REGRESSED = "regressed"
    """In place of `fail` where no gate was asked for. The last three stand so for `pass`."""
    UNDECIDED = "undecided"
    PASS = "pass"
    IMPROVED = "improved"
    NO_REGRESSION = "no regression"
    SCORED = "scored"

    @property
    def exit_code(self) -> Exit:
        """Under a gate."""
        return {
            Verdict.NO_VERDICT: Exit.NO_VERDICT,
            Verdict.GATE_NOT_APPLIED: Exit.BAD_INPUT,
            Verdict.FAIL: Exit.FAILED,
            Verdict.UNDECIDED: Exit.BAD_INPUT,
        }.get(self, Exit.OK)

    @property
    def gravity(self) -> int:
        return -list(Verdict).index(self)


class Step(NamedTuple):
    """What to do next. A report completes the command with the run and its files."""

    advice: str
    command: Literal["accept", "cases review", "explain"] | None = None
    case_ids: Sequence[str] = ()
    """For `--case`."""


class Finding(NamedTuple):
    """One thing that a rule holds against a run."""

    kind: str
    verdict: Verdict
    """`fail`, `undecided` or `gate not applied`."""
    sentence: str
    """It names no case, so that a report can name each once."""
    next_step: Step
    case_ids: Sequence[str] = ()
    doubt: str | None = None
    """What else than the matcher could explain it."""

    @property
    def exit_code(self) -> int:
        return int(self.verdict.exit_code)

    def in_doubt(self, doubt: str) -> "Finding":
        return self._replace(verdict=Verdict.UNDECIDED, doubt=doubt)


@dataclass(frozen=True)
class Check:
    """A run, held against another side or against bounds."""

    diff: Diff | None
    findings: Sequence[Finding]
    is_gate: bool
    """Whether it was asked to decide the exit code."""

    @property
    def verdict(self) -> Verdict:
        if self.findings:
            gravest = max((f.verdict for f in self.findings), key=lambda verdict: verdict.gravity)
            return Verdict.REGRESSED if gravest is Verdict.FAIL and not self.is_gate else gravest
        if self.is_gate:
            return Verdict.PASS
        if not (self.diff and any(change.pair for change in self.diff.changes)):
            return Verdict.SCORED
        return Verdict.IMPROVED if self.diff.has_gains else Verdict.NO_REGRESSION

    @property
    def deciding(self) -> list[Finding]:
        """The findings that give the verdict."""
        gravest = max((finding.verdict.gravity for finding in self.findings), default=0)
        return [finding for finding in self.findings if finding.verdict.gravity == gravest]
