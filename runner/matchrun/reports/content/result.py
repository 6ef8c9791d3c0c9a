"""Everything that is known about one run. Every output and exit code derives from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Final, Literal, NamedTuple

from matchrun.gate.gates import check_of
from matchrun.gate.verdict import Check, Finding, Verdict
from matchrun.options import Scoring
from matchrun.runs import Header, Run
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import Diff
from matchrun.scoring.outcomes import Outcome, near_threshold, on_another_scale
from matchrun.scoring.statistics import percentile
from matchrun.scoring.summary import Summary, summarise

BASELINE: Final = "the baseline"
EARLIER_RUN: Final = "the earlier run"


@dataclass(frozen=True)
class Against:
    """The run against one older side."""

    side: Literal["the baseline", "the earlier run"]
    diff: Diff
    gate: Check | None
    """If the gate judges by this side."""

    @cached_property
    def check(self) -> Check:
        return self.gate or check_of(self.diff)

    @property
    def regressed_in_quarantine(self) -> list[str]:
        return [c.case.case_id for c in self.diff.of_kind(Kind.REGRESSED) if c.case.quarantined]

    @property
    def relabelled(self) -> list[str]:
        return [change.case.case_id for change in self.diff.changes if change.relabelled]

    @property
    def renamed(self) -> dict[str, str]:
        """Each new id, with the old one."""
        ids = ((c.case.case_id, c.old_case.case_id) for c in self.diff.changes if c.old_case)
        return {new: old for new, old in ids if new != old}

    @property
    def unguarded(self) -> list[str]:
        """The passes outside quarantine that the old side does not have."""
        gained = (c for c in self.diff.changes if c.kind in (Kind.ADDED, Kind.FIXED))
        return [c.case.case_id for c in gained if c.new and c.new.passed and c.case.is_gated]


class Effort(NamedTuple):
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    retries: int


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    command: Literal["run", "evaluate", "diff"]
    run: Run
    options: Scoring
    outcomes: Sequence[Outcome]
    """One for each case that is not a draft."""
    diff: Diff | None = None
    """Against the previous run, or the one that was named."""
    baseline_diff: Diff | None = None
    """Against the baseline, gated or not, if there is one with the same options."""
    gate: Check | None = None
    failing_since: Mapping[str, str] = field(default_factory=dict)
    """The guarded cases that fail, each with the run in which it broke."""
    stopped: str | None = None
    """Why the asking ended early."""
    baseline_file: Path | None = None
    """Set if it is not the target's own."""

    @cached_property
    def verdict(self) -> Verdict:
        if self.unanswered or self.is_an_outage or self.is_on_another_scale:
            return Verdict.NO_VERDICT
        return self.check.verdict

    @property
    def exit_code(self) -> int:
        """3 for no verdict. A gate gives 1 if it fails, and 2 if it cannot tell. Else it is 0."""
        counts = self.gate or self.verdict is Verdict.NO_VERDICT
        return int(self.verdict.exit_code) if counts else 0

    @property
    def findings(self) -> Sequence[Finding]:
        """What is held against the run: by the gates, or without any by the leading comparison."""
        return self.check.findings

    @property
    def metrics(self) -> dict[str, float]:
        """By key. A rate with a divisor of 0 is 0.0."""
        return self.summary.values()

    @property
    def header(self) -> Header | None:
        return self.run.header

    @property
    def check(self) -> Check:
        """The one that gives the verdict."""
        return self.gate or (self.lead.check if self.lead else Check(None, (), is_gate=False))

    @cached_property
    def against(self) -> list[Against]:
        """As people are shown them: the gate's first, else the gravest, else the nearest."""
        gate = self.gate if self.gate and self.gate.diff else None
        found = []
        if self.diff:
            found.append(Against(EARLIER_RUN, self.diff, gate if self.command == "diff" else None))
        if self.baseline_diff:
            found.append(Against(BASELINE, self.baseline_diff, gate))
        if gate or len(found) < 2:
            return sorted(found, key=lambda against: not against.gate)
        return sorted(found, key=lambda against: _urgency(against.check), reverse=True)

    @property
    def lead(self) -> Against | None:
        return next(iter(self.against), None)

    @property
    def is_held_to_the_baseline(self) -> bool:
        """Whether `accept` would settle the findings. A run's gate may have no baseline yet."""
        if self.gate:
            return self.command == "run"
        return self.lead is not None and self.lead.side == BASELINE

    @property
    def findings_to_tell(self) -> list[Finding]:
        """Without answers, what is wrong with the set-up is beside the point."""
        is_judged = self.verdict is not Verdict.NO_VERDICT
        return [f for f in self.findings if is_judged or f.verdict is not Verdict.GATE_NOT_APPLIED]

    @property
    def shared_doubt(self) -> str | None:
        """What else than the matcher could explain every finding."""
        doubts = {finding.doubt for finding in self.findings}
        return doubts.pop() if len(doubts) == 1 else None

    @property
    def spared(self) -> list[str]:
        """The cases in quarantine that do not pass."""
        return [o.case.case_id for o in self.outcomes if o.case.quarantined and not o.passed]

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.outcomes)

    @cached_property
    def answered(self) -> Sequence[Outcome]:
        """The figures for people cover these, so that a lost answer does not read as a miss."""
        if not self.summary.error_cases:
            return self.outcomes
        return [outcome for outcome in self.outcomes if outcome.error is None]

    @cached_property
    def unanswered(self) -> list[str]:
        """The cases outside quarantine whose lack of an answer leaves no verdict."""
        errored = self.outcomes if self.summary.error_cases else ()
        cases = [outcome.case for outcome in errored if outcome.error is not None]
        if self.diff and self.command == "diff":
            cases += [change.case for change in self.diff.of_kind(Kind.UNANSWERED)]
        return list(dict.fromkeys(case.case_id for case in cases if case.is_gated))

    @property
    def is_an_outage(self) -> bool:
        """Quarantine excuses a case, but not a run that stopped before any answer."""
        answers = self.run.every_answer()
        return self.stopped is not None and all(answer.error is not None for answer in answers)

    @cached_property
    def is_on_another_scale(self) -> bool:
        old = [old for old, _ in self.diff.pairs] if self.diff and self.command == "diff" else []
        return any(on_another_scale(side, self.options) for side in (self.outcomes, old))

    @cached_property
    def slipped_to_last_place(self) -> set[str]:
        """The passes whose expected commit has sunk to rank K, so that one more would lose it."""
        pairs = (change.pair for against in self.against for change in against.diff.changes)
        return {
            new.case.case_id
            for old, new in filter(None, pairs)
            if new.passed and new.rank == self.options["top_k"] and old.rank and old.rank < new.rank
        }

    @cached_property
    def at_risk(self) -> list[Outcome]:
        slipped, options = self.slipped_to_last_place, self.options
        return [o for o in self.outcomes if near_threshold(o, options) or o.case.case_id in slipped]

    @cached_property
    def effort(self) -> Effort:
        answers = list(self.run.every_answer())
        retried = {
            (answer.meeting or case.case_id, repeat): answer.attempts - 1
            for case in self.run.cases
            for repeat, answer in enumerate(self.run.answers[case.case_id])
            if answer.attempts > 1
        }
        retries = sum(retried.values())
        latencies = sorted(a.latency_ms for a in answers if a.latency_ms is not None)
        if not latencies:
            return Effort(None, None, retries)
        return Effort(percentile(latencies, 0.5), percentile(latencies, 0.95), retries)

    @cached_property
    def carried_ages(self) -> list[float]:
        """For each answer that a resume carried over, its seconds of age when the run began."""
        if self.header is None:
            return []
        answers = self.run.every_answer()
        arrivals = (answer.carried_from for answer in answers if answer.carried_from)
        return [(self.header.started_at - arrival).total_seconds() for arrival in arrivals]


def _urgency(check: Check) -> tuple[bool, int]:
    if check.findings:
        return True, check.verdict.gravity
    return False, check.verdict is not Verdict.SCORED
