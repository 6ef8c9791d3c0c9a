"""Everything that is known about one run, and the verdict that follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from matchrun.gate.gates import Gate
from matchrun.scoring.diff import Change, Diff, Kind
from matchrun.scoring.metrics import Summary, summarise, summarise_by_tag
from matchrun.scoring.outcomes import Outcome, Rules, judge_all
from matchrun.scoring.statistics import percentile
from matchrun.store.reader import Snapshot
from matchrun.store.recording import Recording
from matchrun.store.schema import Header


class Verdict(StrEnum):
    NO_VERDICT = "no verdict"
    GATE_NOT_APPLIED = "gate not applied"
    FAIL = "fail"
    PASS = "pass"
    # With no gate asked for:
    REGRESSED = "regressed"
    IMPROVED = "improved"
    NO_REGRESSION = "no regression"
    SCORED = "scored"


class Effort(NamedTuple):
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    retries: int


@dataclass
class Assessment:
    recording: Recording
    rules: Rules
    diff: Diff | None = None
    previous: str | None = None
    """The name of the diff's old side."""
    gate: Gate | None = None
    failing_since: Mapping[str, str] = field(default_factory=dict)
    """The failing cases of the baseline, gated or not, each with the run in which it broke."""
    stopped: str | None = None
    """Why the run ended early."""
    old_side_counts: bool = False
    """Whether an error on the diff's old side also leaves no verdict."""

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return judge_all(self.recording.cases, self.recording.answers, self.rules)

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.outcomes)

    @cached_property
    def by_tag(self) -> dict[str, Summary]:
        return summarise_by_tag(self.outcomes)

    @cached_property
    def effort(self) -> Effort:
        answers = [a for case in self.recording.cases for a in self.recording.answers[case.case_id]]
        retries = sum(answer.attempts - 1 for answer in answers if answer.attempts)
        latencies = sorted(a.latency_ms for a in answers if a.latency_ms is not None)
        if not latencies:
            return Effort(None, None, retries)
        return Effort(percentile(latencies, 0.5), percentile(latencies, 0.95), retries)

    @property
    def header(self) -> Header | None:
        return self.recording.header if isinstance(self.recording, Snapshot) else None

    @cached_property
    def unanswered(self) -> list[str]:
        """The cases outside quarantine whose lack of an answer leaves no verdict."""
        cases = [outcome.case for outcome in self.outcomes if outcome.error is not None]
        if self.old_side_counts:
            cases += [change.case for change in self.changes(Kind.UNANSWERED)]
        return list(dict.fromkeys(case.case_id for case in cases if not case.quarantined))

    @property
    def every_list_is_empty(self) -> bool:
        if any(outcome.top for outcome in self.outcomes):
            return False
        return any(o.case.should_match and o.error is None for o in self.outcomes)

    @property
    def has_regressions(self) -> bool:
        return bool(self.failing_since) or self._has(Kind.REGRESSED)

    @property
    def verdict(self) -> Verdict:
        # Quarantine excuses a case, but not an outage in which nothing else was asked.
        outage = self.stopped and self.summary.error_cases == self.summary.total_cases
        if self.unanswered or outage:
            return Verdict.NO_VERDICT
        if self.gate and self.gate.obstacles:
            return Verdict.GATE_NOT_APPLIED
        if self.gate:
            return Verdict.FAIL if self.gate.failures else Verdict.PASS
        if self.has_regressions:
            return Verdict.REGRESSED
        if self._has(Kind.FIXED):
            return Verdict.IMPROVED
        return Verdict.NO_REGRESSION if self.diff and self.diff.pairs else Verdict.SCORED

    def changes(self, kind: Kind) -> list[Change]:
        return self.diff.of_kind(kind) if self.diff else []

    def _has(self, kind: Kind) -> bool:
        return any(not change.case.quarantined for change in self.changes(kind))
