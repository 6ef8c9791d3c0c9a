"""How far the metrics moved between two sides, and which cases pulled them down."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matchrun.scoring.changes import Change, Kind
from matchrun.scoring.metrics import METRICS, Metric
from matchrun.scoring.outcomes import ROUNDING, Outcome
from matchrun.scoring.summary import summarise


class Move(NamedTuple):
    """A metric that moved by more than its allowed share of the old value."""

    metric: Metric
    old: float
    new: float
    allowed: float
    cases: int
    """How many the two values cover."""
    losers: Sequence[str]
    """The ids of the cases that pulled it down, the worst first."""

    @property
    def from_to(self) -> str:
        digits = 3 if self.metric.is_rate else 0
        return f"from {self.old:.{digits}f} to {self.new:.{digits}f}"


@dataclass(frozen=True)
class Drift:
    """Quarantined cases take no part in drops or gains."""

    drops: Sequence[Move]
    gains: Sequence[Move]
    slipped: frozenset[str]
    """The cases with the same verdict and a worse list."""

    @property
    def losers(self) -> dict[str, int]:
        """The cases behind any drop, each with its place among those of a drop, the worst at 0."""
        return {case_id: place for drop in self.drops for place, case_id in enumerate(drop.losers)}


def drift_of(changes: Iterable[Change], max_drop: Mapping[str, float]) -> Drift:
    """`max_drop` changes or adds, by metric key, the share that a metric may lose."""
    paired = [(change, *pair) for change in changes if (pair := change.pair)]
    moved = [(change, old, new) for change, old, new in paired if old.grade is not new.grade]
    gated = [(old, new) for change, old, new in paired if change.case.is_gated] if moved else []
    before, after = summarise(old for old, _ in gated), summarise(new for _, new in gated)
    drops, gains, slipped = list[Move](), list[Move](), set[str]()
    for metric in METRICS.values():
        allowed = max_drop.get(metric.key, metric.max_drop)
        if allowed is None:
            continue
        was, now = before.value(metric) or 0, after.value(metric) or 0
        pulls = ((_pull(metric, was, old, new), change) for change, old, new in moved)
        losers = [change for pull, change in sorted(pulls, key=lambda p: p[0]) if pull < -ROUNDING]
        slipped |= {c.case.case_id for c in losers if c.kind in (Kind.CHANGED, Kind.EDITED)}
        if abs(now - was) > allowed * was + ROUNDING:
            ids = [change.case.case_id for change in losers if change.case.is_gated]
            move = Move(metric, was, now, allowed, len(gated), ids)
            (gains if metric.gain(was, now) > 0 else drops).append(move)
    return Drift(drops, gains, frozenset(slipped))


def _pull(metric: Metric, old_value: float, old: Outcome, new: Outcome) -> float:
    """What one case's change alone does to a pooled value, up to a positive factor."""
    (old_part, old_whole), (new_part, new_whole) = map(metric.share, (old.grade, new.grade))
    return metric.gain(old_part - old_value * old_whole, new_part - old_value * new_whole)
