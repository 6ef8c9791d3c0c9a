"""The gates that decide the exit code. None of them looks at a quarantined case or a draft."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from matchrun.gate.baseline import Baseline, OptionChange
from matchrun.gate.bounds import Bound, Bounds, floors_and_ceilings
from matchrun.runs import Run
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import Diff, diff_of
from matchrun.scoring.outcomes import Outcome
from matchrun.scoring.summary import summarise


class Obstacle(Enum):
    """Why a gate cannot be applied."""

    NO_BASELINE = auto()
    OTHER_OPTIONS = auto()
    GUARDED_CASES_MISSING = auto()
    NO_GUARDED_CASE_ASKED = auto()
    TOO_MANY_NEWCOMERS = auto()
    WORSE_BY_NEWCOMERS = auto()
    NOTHING_IN_COMMON = auto()
    OLD_SIDE_FILTERED = auto()
    NOTHING_PASSES = auto()
    NO_CASE_TO_JUDGE = auto()
    METRIC_UNDEFINED = auto()


@dataclass(frozen=True)
class RegressionCheck:
    """A run held against its baseline, or against another run."""

    diff: Diff | None
    obstacles: Mapping[Obstacle, Sequence[str]]
    """Each with the ids of the cases that it is about."""
    option_changes: Sequence[OptionChange] = ()


@dataclass(frozen=True)
class Gate:
    """What all the gates that were asked for found."""

    regression: RegressionCheck | None = None
    failed_cases: Sequence[str] = ()
    """Set only where any failure was to be red."""
    broken_bounds: Sequence[tuple[Bound, float]] = ()
    obstacles: Mapping[Obstacle, Sequence[str]] = field(default_factory=dict)

    @property
    def diff(self) -> Diff | None:
        return self.regression.diff if self.regression else None

    @property
    def is_red(self) -> bool:
        is_worse = self.diff and self.diff.is_worse_beyond_growth
        return bool(self.failed_cases or self.broken_bounds or is_worse)


def against_baseline(
    baseline: Baseline | None, run: Run, max_drop: Mapping[str, float]
) -> RegressionCheck:
    if baseline is None:
        return RegressionCheck(None, {Obstacle.NO_BASELINE: ()})
    options = run.require_header().gate_options
    if changes := baseline.option_changes(options):
        return RegressionCheck(None, {Obstacle.OTHER_OPTIONS: ()}, changes)
    diff = diff_of(baseline.side, run, options, max_drop)
    guarded = [change for change in diff.changes if change.is_guarded]
    asked = {change.case.case_id for change in diff.changes if change.new}
    missing = [change.case.case_id for change in guarded if change.kind is Kind.REMOVED]
    missing += sorted(baseline.side.bare_passes - asked)
    if missing and not run.filters:
        return RegressionCheck(diff, {Obstacle.GUARDED_CASES_MISSING: missing})
    if not any(change.new for change in guarded):
        return RegressionCheck(diff, {Obstacle.NO_GUARDED_CASE_ASKED: ()})
    return RegressionCheck(diff, {})


def against_a_run(diff: Diff) -> RegressionCheck:
    obstacles: dict[Obstacle, Sequence[str]] = {}
    compared = (change.pair for change in diff.changes if change.case.is_gated)
    if not diff.has_common_ground:
        obstacles[Obstacle.NOTHING_IN_COMMON] = ()
    elif diff.is_worse:
        pass  # What could be compared is enough to say so.
    elif diff.filtered_out_before:
        obstacles[Obstacle.OLD_SIDE_FILTERED] = diff.filtered_out_before
    elif not any(new.passed for _, new in filter(None, compared)):
        obstacles[Obstacle.NOTHING_PASSES] = ()
    return RegressionCheck(diff, obstacles)


def apply_gates(
    outcomes: Sequence[Outcome], regression: RegressionCheck | None, bounds: Bounds
) -> Gate | None:
    """None if no gate was asked for."""
    limits, fail_on_failure = floors_and_ceilings(bounds), bounds["fail_on_failure"]
    if not (regression or fail_on_failure or limits):
        return None
    gated = [outcome for outcome in outcomes if outcome.case.is_gated]
    failed = [outcome.case.case_id for outcome in gated if fail_on_failure and outcome.failed]
    summary = summarise(gated)
    values = [(bound, summary.value(bound.metric)) for bound in limits]
    broken = [(b, value) for b, value in values if value is not None and not b.holds_for(value)]

    obstacles = dict(regression.obstacles) if regression else {}
    if not gated and not obstacles:
        obstacles[Obstacle.NO_CASE_TO_JUDGE] = ()
    if undefined := [bound.metric.key for bound, value in values if value is None]:
        obstacles[Obstacle.METRIC_UNDEFINED] = undefined
    gate = Gate(regression, failed, broken, obstacles)
    if gate.diff is None or gate.is_red:
        return gate
    if gate.diff.is_worse:
        obstacles[Obstacle.WORSE_BY_NEWCOMERS] = gate.diff.blamed
    elif gate.diff.drift.has_too_many_newcomers:
        obstacles[Obstacle.TOO_MANY_NEWCOMERS] = list(gate.diff.drift.newcomers)
    return Gate(regression, obstacles=obstacles)
