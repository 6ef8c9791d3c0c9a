"""How far the ranking's quality moved, after the allowances for ties and newcomers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from matchrun.answers import Answer
from matchrun.options import Scoring, one_point
from matchrun.plumbing.hashes import CommitSet
from matchrun.runs import Run
from matchrun.scoring.allowances import (
    can_tie,
    count_newcomers,
    has_only_grown,
    kept_confidences,
    places_of_arrivals,
    with_ties_undone,
)
from matchrun.scoring.changes import Change, Kind
from matchrun.scoring.metrics import METRICS, Metric
from matchrun.scoring.outcomes import ROUNDING, Grade, judge
from matchrun.scoring.summary import summarise_grades

MOST_NEWCOMERS = 1 / 3


class Move(NamedTuple):
    """A metric that moved by more than its allowed share of the old value."""

    metric: Metric
    old: float
    new: float
    allowed: float
    losers: Sequence[str]
    """The ids of the cases that pulled it down, the worst first."""


@dataclass(frozen=True)
class Drift:
    """Quarantined cases take no part in drops, gains or newcomers."""

    drops: Sequence[Move]
    gains: Sequence[Move]
    slipped: frozenset[str]
    """The cases with the same verdict and a worse list."""
    newcomers: Mapping[str, int]
    """How many each case has."""
    grown: frozenset[str]
    """The cases whose list took in commits unknown to the old side, and changed in no other way."""
    recommendations: int

    @property
    def losers(self) -> dict[str, int]:
        """The cases behind any drop, each with its place among those of a drop, the worst at 0."""
        return {case_id: place for drop in self.drops for place, case_id in enumerate(drop.losers)}

    @property
    def has_too_many_newcomers(self) -> bool:
        return sum(self.newcomers.values()) > MOST_NEWCOMERS * self.recommendations + ROUNDING


class _Graded(NamedTuple):
    change: Change
    old: Grade
    new: Grade
    has_only_grown: bool = False


def drift_of(
    changes: Sequence[Change], old: Run, options: Scoring, max_drop: Mapping[str, float]
) -> Drift:
    """`max_drop` changes or adds, by metric key, the share that a metric may lose."""
    graded = list(_with_allowances(changes, old, options))
    gated = [g for g in graded if g.change.case.is_gated]
    before = summarise_grades(Counter(g.old for g in gated))
    after = summarise_grades(Counter(g.new for g in gated))
    moved = [g for g in graded if g.old is not g.new]
    drops, gains, slipped = list[Move](), list[Move](), set[str]()
    for metric in METRICS.values():
        allowed = max_drop.get(metric.key, metric.max_drop)
        if allowed is None:
            continue
        was, now = before.value(metric) or 0, after.value(metric) or 0
        pulls = sorted(((_pull(metric, was, g), g.change) for g in moved), key=lambda p: p[0])
        losers = [change for pull, change in pulls if pull < -ROUNDING]
        slipped |= {c.case.case_id for c in losers if c.kind in (Kind.CHANGED, Kind.EDITED)}
        move = Move(metric, was, now, allowed, [c.case.case_id for c in losers if c.case.is_gated])
        if abs(now - was) > allowed * was + ROUNDING:
            (gains if metric.gain(was, now) > 0 else drops).append(move)
    newcomers = {g.change.case.case_id: g.new.newcomers for g in gated if g.new.newcomers}
    grown = frozenset(g.change.case.case_id for g in gated if g.has_only_grown)
    recommendations = sum(len(g.new.roles) for g in gated)
    return Drift(drops, gains, frozenset(slipped), newcomers, grown, recommendations)


def _pull(metric: Metric, old_value: float, graded: _Graded) -> float:
    """What one case's change alone does to a pooled value, up to a positive factor."""
    (old_part, old_whole), (new_part, new_whole) = map(metric.share, (graded.old, graded.new))
    return metric.gain(old_part - old_value * old_whole, new_part - old_value * new_whole)


def _with_allowances(changes: Sequence[Change], old: Run, options: Scoring) -> Iterator[_Graded]:
    # An outdated answer scores nothing, and the gain over it would pay for others' real losses.
    pairs = [(change, *change.pair) for change in changes if change.pair and not change.outdated]
    if all(change.kind is Kind.SAME for change, _, _ in pairs):
        yield from (_Graded(change, before.grade, before.grade) for change, before, _ in pairs)
        return
    answers = (answer for repeats in old.answers.values() for answer in repeats)
    accepted = [r for answer in answers for r in answer.recommendations[: options["top_k"]]]
    ties = can_tie(accepted)
    known = CommitSet({r.commit_hash for r in accepted}.difference(old.newcomers))
    # An edited question gets other confidences from the same matcher, so it is no evidence.
    steady = all(
        kept_confidences(before, after, one_point(options))
        for change, before, after in pairs
        if change.kind is not Kind.SAME and change.case.is_gated and not change.edited
    )
    for change, before, after in pairs:
        grade, grown = before.grade, False
        if change.kind is not Kind.SAME:
            if ties and before.passed == after.passed:
                undone = with_ties_undone(before, after, options["top_k"])
                after = judge(change.case, Answer(undone), options)
            grade = after.grade
            if steady and not change.edited:
                arrivals = places_of_arrivals(before, after, change.old_case or change.case, known)
                grown = has_only_grown(before, after, arrivals, options["top_k"], ties=ties)
                if newcomers := count_newcomers(after, arrivals):
                    grade = replace(grade, newcomers=newcomers)
        yield _Graded(change, before.grade, grade, grown)
