"""The metrics that a stricter threshold or a smaller K would have given."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from matchrun.answers import Answer
from matchrun.cases.case import REPEATED, Case, Role
from matchrun.options import Scoring, one_point
from matchrun.runs import Run
from matchrun.scoring.outcomes import Grade, possible_hits, roles_in, shared_grade
from matchrun.scoring.summary import Summary, summarise_grades


class Point(NamedTuple):
    threshold: float | None
    """None for the lists as they were stored, judged by the run's own threshold."""
    top_k: int
    summary: Summary


class _Cut(NamedTuple):
    """What a threshold leaves of one case. Cases that look alike are then counted together."""

    should_match: bool
    expected: int
    lists: tuple[tuple[tuple[Role, ...], tuple[bool, ...], bool], ...]
    """For each repeat: the roles, which of them are confident, and whether it was answered."""


@dataclass(frozen=True)
class Sweep:
    """A cut can only remove, so nothing is said of what the service did not return."""

    run: Run
    options: Scoring

    @cached_property
    def largest_k(self) -> int:
        return self.run.top_k or max([1, *(len(a.recommendations) for a in self._answers())])

    @property
    def top_k(self) -> int:
        return min(self.options["top_k"], self.largest_k)

    @cached_property
    def thresholds(self) -> list[float]:
        """In steps of a point. The service's floor is unknown, so they start at the lowest seen."""
        seen = {r.confidence for a in self._answers() for r in a.recommendations[: self.largest_k]}
        scores = [max(score, 0) for score in seen if score is not None]
        if not scores:
            return []
        per_unit = 100 if max(scores) <= 1 and one_point(self.options) < 1 else 1
        low, high = (min(math.floor(round(end(scores) * per_unit, 9)), 100) for end in (min, max))
        return [step / 100 if per_unit == 100 else step for step in range(low, high + 1)]

    def over_thresholds(self) -> list[Point]:
        return [self.at(threshold, self.top_k) for threshold in self.thresholds]

    def over_k(self) -> list[Point]:
        return [self.at(None, top_k) for top_k in range(1, self.largest_k + 1)]

    def grid(self) -> list[Point]:
        ks = range(1, self.largest_k + 1)
        return self.over_k() + [self.at(t, top_k) for t in self.thresholds for top_k in ks]

    def at(self, threshold: float | None, top_k: int) -> Point:
        """`threshold` is None or one of `thresholds`."""
        grades, strict = Counter[Grade](), self.options["fail_on_false_positive"]
        for (should_match, expected, lists), count in self._cuts[threshold].items():
            ideal = min(expected, top_k)
            repeats = [
                shared_grade(
                    roles[:top_k], confident[:top_k], ideal, should_match, strict, answered
                )
                for roles, confident, answered in lists
            ]
            grades[max(repeats, key=lambda g: g.badness) if lists[1:] else repeats[0]] += count
        return Point(threshold, top_k, summarise_grades(grades))

    def _answers(self) -> Iterator[Answer]:
        return (a for c in self.run.cases if not c.draft for a in self.run.answers[c.case_id])

    @cached_property
    def _cuts(self) -> dict[float | None, Counter[_Cut]]:
        """A case is cut again only at the thresholds that remove one of its commits."""
        stored, steps = Counter[_Cut](), [Counter[_Cut]() for _ in self.thresholds]
        for case in (case for case in self.run.cases if not case.draft):
            lists = _Lists(case, self.run.answers[case.case_id], self.largest_k)
            stored[lists.stored(self.options["confidence_threshold"])] += 1
            turns = {0, *(bisect_right(self.thresholds, score) for score in lists.confidences)}
            earlier = None
            for index in sorted(turn for turn in turns if turn < len(steps)):
                if earlier:
                    steps[index][earlier] -= 1
                earlier = lists.cut(self.thresholds[index])
                steps[index][earlier] += 1
        cuts: dict[float | None, Counter[_Cut]] = {None: stored}
        running = Counter[_Cut]()
        for threshold, step in zip(self.thresholds, steps, strict=True):
            running = cuts[threshold] = running + step
        return cuts


class _Lists:
    """One case's lists, judged once."""

    def __init__(self, case: Case, answers: Sequence[Answer], top_k: int) -> None:
        self._case, self._expected = case, possible_hits(case, top_k)
        tops = [(answer.recommendations[:top_k], answer.error is None) for answer in answers]
        self._lists = [(top, roles_in(top, case), answered) for top, answered in tops]
        self.confidences = {
            r.confidence for top, _ in tops for r in top if r.confidence is not None
        }

    def stored(self, threshold: float) -> _Cut:
        lists = [
            (roles, tuple([r.is_confident(threshold) for r in top]), answered)
            for top, roles, answered in self._lists
        ]
        return _Cut(self._case.should_match, self._expected, tuple(lists))

    def cut(self, threshold: float) -> _Cut:
        lists = []
        for top, roles, answered in self._lists:
            kept = [role for r, role in zip(top, roles, strict=True) if r.is_confident(threshold)]
            if REPEATED in kept:  # The first appearance may be the one that was cut.
                kept = list(roles_in([r for r in top if r.is_confident(threshold)], self._case))
            lists.append((tuple(kept), (True,) * len(kept), answered))
        return _Cut(self._case.should_match, self._expected, tuple(lists))
