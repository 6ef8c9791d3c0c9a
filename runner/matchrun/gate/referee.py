"""Judging a fresh run by its target's earlier runs and baseline."""

import shlex
from pathlib import Path

from matchrun.gate.assessment import Assessment, Verdict
from matchrun.gate.baseline import read_baseline, rules_of, write_baseline
from matchrun.gate.gates import Demands, Gate, broken_cases, regression_gate
from matchrun.gate.history import failing_since, previous_run
from matchrun.scoring.diff import compare
from matchrun.store.folder import OnDamage, TargetFolder
from matchrun.store.reader import Snapshot
from matchrun.store.schema import Closing, RunSummary, now


class Referee:
    """Made under the target's lock, before any request: a damaged baseline costs no paid call."""

    def __init__(
        self, folder: TargetFolder, baseline_file: Path | None, on_damage: OnDamage
    ) -> None:
        self._folder, self._baseline_file, self._on_damage = folder, baseline_file, on_damage
        given_own = baseline_file and baseline_file.resolve() == folder.baseline_file.resolve()
        self._growing = None if given_own else read_baseline(folder.baseline_file)
        self._baseline = read_baseline(baseline_file) if baseline_file else self._growing

    def assess(self, run: Snapshot, demands: Demands, fail_on_regression: bool) -> Assessment:
        assessment = Assessment(run, rules_of(run.header.options))
        outcomes = assessment.outcomes
        if earlier := previous_run(self._folder, run.path.stem, run.cases, self._on_damage):
            earlier.narrow(run.header.selection, run.cases)
            assessment.diff = compare(earlier, run, assessment.rules)
            assessment.previous = earlier.name
        broken = broken_cases(self._baseline, run.header, outcomes)
        assessment.failing_since = failing_since(self._folder, run, broken, self._on_damage)
        assessment.gate = demands.check(outcomes)
        if fail_on_regression:
            gate = regression_gate(
                self._baseline, run.header, outcomes, broken, self._accept_command
            )
            assessment.gate = gate + (assessment.gate or Gate())
        return assessment

    def record(self, run: Snapshot, assessment: Assessment) -> Closing:
        """Add the run's passes to the target's own baseline, and give its closing line."""
        own = self._growing
        if own and own.options == run.header.options.for_passing():
            grown = own.with_passes(assessment.outcomes)
            if grown != own:
                write_baseline(self._folder.baseline_file, grown)
        return Closing(
            finished_at=now(),
            complete=not run.header.selection and assessment.verdict is not Verdict.NO_VERDICT,
            summary=RunSummary(**assessment.summary.to_json(), **assessment.effort._asdict()),
            verdict=assessment.verdict.value,
            failing_since=dict(assessment.failing_since),
        )

    @property
    def _accept_command(self) -> str:
        words = ["matchrun", "accept", "--target", self._folder.name]
        if self._folder.path.parent != Path("results"):
            words += ["--results", str(self._folder.path.parent)]
        if self._baseline_file:
            words += ["--baseline", str(self._baseline_file)]
        return shlex.join(words)
