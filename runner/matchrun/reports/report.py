"""Everything that is known about one run. Every output and exit code derives from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Unpack

from matchrun.gate.gates import check_of
from matchrun.gate.verdict import Check, Finding, Verdict
from matchrun.options import Scoring
from matchrun.plumbing.files import JsonObject
from matchrun.reports.files import Files, ReportFiles
from matchrun.runs import Header, Run
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import Diff
from matchrun.scoring.outcomes import Outcome, near_threshold, on_another_scale
from matchrun.scoring.statistics import percentile
from matchrun.scoring.summary import Summary, summarise


class Effort(NamedTuple):
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    retries: int


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """What `run`, `evaluate` and `diff` return. `str(report)` is the text for a terminal."""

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

    def to_json(self) -> JsonObject:
        """What the command prints under `--json`, as plain dicts and lists."""
        from matchrun.reports import json_report, json_text

        return json_text.plain(json_report.document(self))

    def write(self, **files: Unpack[Files]) -> None:
        """Write the files of the flags with these names. A protected path is refused."""
        wanted = ReportFiles.of(Files, files)
        sides = [self.run, *([self.diff.old] if self.diff else [])]
        inputs = [side.path for side in sides]
        wanted.refuse_to_overwrite(*inputs, self.baseline_file)
        wanted.write(self)

    def __str__(self) -> str:
        from matchrun.reports import terminal

        return terminal.render(self, colour=False)

    def __repr__(self) -> str:
        return f"<Report of {self.run.name}: {self.verdict}>"

    @property
    def header(self) -> Header | None:
        return self.run.header

    @property
    def check(self) -> Check:
        """The one that gives the verdict."""
        return self.gate or self.comparison

    @cached_property
    def comparison(self) -> Check:
        """The one that people are shown first: the gate's, else the gravest, else the nearest."""
        if self.gate and self.gate.diff:
            return self.gate
        checks = [check_of(diff) for diff in (self.diff, self.baseline_diff) if diff]
        if objecting := [check for check in checks if check.findings]:
            return max(objecting, key=lambda check: check.verdict.gravity)
        compared = (check for check in checks if check.verdict is not Verdict.SCORED)
        return next(compared, checks[0] if checks else Check(None, (), is_gate=False))

    @property
    def leading_diff(self) -> Diff | None:
        return self.comparison.diff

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
        diffs = (diff for diff in (self.diff, self.baseline_diff) if diff)
        pairs = (change.pair for diff in diffs for change in diff.changes)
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
