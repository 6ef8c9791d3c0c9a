"""The metrics that a higher floor or a smaller K would have given."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, compress
from typing import NamedTuple

from matchrun.answers import Answer
from matchrun.cases.case import REPEATED, Case, Role
from matchrun.options import Scoring, one_point
from matchrun.runs import Run
from matchrun.scoring.metrics import f1_of
from matchrun.scoring.outcomes import Grade, possible_hits, roles_in, shared_grade
from matchrun.scoring.summary import Summary, summarise_grades

_Left = tuple[tuple[Role, ...], tuple[bool, ...], bool]
"""Of one list: the roles, which of them are confident, and whether it was answered."""


class Point(NamedTuple):
    floor: float | None
    """None for the lists as they were stored."""
    top_k: int
    summary: Summary


class _Cut(NamedTuple):
    """What a floor leaves of one case. Cases that look alike are then counted together."""

    should_match: bool
    expected: int
    lists: tuple[_Left, ...]
    """One for each repeat."""


@dataclass(frozen=True)
class Cuts:
    """A cut drops the commits under a floor, and leaves the threshold of confidence where it is.

    It can only remove, so nothing is said of what the service did not return.
    """

    run: Run
    options: Scoring

    @cached_property
    def largest_k(self) -> int:
        return self.run.top_k or max([1, *(len(a.recommendations) for a in self._answers())])

    @property
    def top_k(self) -> int:
        return min(self.options["top_k"], self.largest_k)

    @cached_property
    def floors(self) -> list[float]:
        """The threshold, and every point from the lowest confidence seen to the highest."""
        seen = {r.confidence for a in self._answers() for r in a.recommendations[: self.largest_k]}
        scores = [max(score, 0) for score in seen if score is not None]
        if not scores:
            return []
        per_unit = 100 if max(scores) <= 1 and one_point(self.options) < 1 else 1
        low, high = (min(math.floor(round(end(scores) * per_unit, 9)), 100) for end in (min, max))
        steps = (step / 100 if per_unit == 100 else step for step in range(low, high + 1))
        return sorted({*steps, self.options["confidence_threshold"]})

    @property
    def ks(self) -> range:
        return range(1, self.largest_k + 1)

    def over_k(self) -> list[Point]:
        return [self.at(None, top_k) for top_k in self.ks]

    def grid(self) -> list[Point]:
        return [self.at(floor, top_k) for floor in self._steps for top_k in self.ks]

    def at(self, floor: float | None, top_k: int) -> Point:
        """`floor` is None or one of `floors`."""
        grades = Counter[Grade]()
        for cut, count in self._cuts[floor].items():
            grades[self._grade(cut, top_k)] += count
        return Point(floor, top_k, summarise_grades(grades))

    def f1_sums(self) -> dict[tuple[float | None, int], float]:
        """By floor and K. This is many times quicker than `grid`."""
        by_k = cache(lambda cut: [f1_of(self._grade(cut, top_k)) for top_k in self.ks])
        sums: dict[tuple[float | None, int], float] = {}
        running = [0.0] * self.largest_k
        for floor, step in self._steps.items():
            for cut, count in step.items():
                running = [total + count * f1 for total, f1 in zip(running, by_k(cut), strict=True)]
            sums |= {(floor, top_k): round(running[top_k - 1], 6) for top_k in self.ks}
        return sums

    def _grade(self, cut: _Cut, top_k: int) -> Grade:
        rest = min(cut.expected, top_k), cut.should_match, self.options["fail_on_false_positive"]
        repeats = [
            shared_grade(roles[:top_k], confident[:top_k], *rest, answered)
            for roles, confident, answered in cut.lists
        ]
        return max(repeats, key=lambda grade: grade.badness) if repeats[1:] else repeats[0]

    def _answers(self) -> Iterator[Answer]:
        return (a for c in self.run.cases if not c.draft for a in self.run.answers[c.case_id])

    @cached_property
    def _cuts(self) -> dict[float | None, Counter[_Cut]]:
        return dict(zip(self._steps, accumulate(self._steps.values()), strict=True))

    @cached_property
    def _steps(self) -> dict[float | None, Counter[_Cut]]:
        """The lists as stored, and then what each floor changes from the one before it."""
        steps = {floor: Counter[_Cut]() for floor in (None, *self.floors)}
        for case in (case for case in self.run.cases if not case.draft):
            earlier = None
            for floor, cut in self._cuts_of(case):
                if earlier:
                    steps[floor][earlier] -= 1
                steps[floor][cut] += 1
                earlier = cut
        return steps

    def _cuts_of(self, case: Case) -> Iterator[tuple[float | None, _Cut]]:
        """As stored, and at each floor that takes one of its commits."""
        answers, expected = self.run.answers[case.case_id], possible_hits(case, self.largest_k)
        threshold = self.options["confidence_threshold"]
        lists = [_Judged(answer, self.largest_k, case, threshold) for answer in answers]
        scores = {r.confidence for own in lists for r in own.top if r.confidence is not None}
        turns = sorted({bisect_right(self.floors, score) for score in scores})
        for floor in (None, *(self.floors[turn] for turn in turns if turn < len(self.floors))):
            yield floor, _Cut(case.should_match, expected, tuple([own.cut(floor) for own in lists]))


class _Judged:
    """One list, judged once for all floors."""

    def __init__(self, answer: Answer, top_k: int, case: Case, threshold: float) -> None:
        self.top, self._case = answer.recommendations[:top_k], case
        self._roles, self._answered = roles_in(self.top, case), answer.error is None
        self._confident = tuple([r.is_confident(threshold) for r in self.top])

    def cut(self, floor: float | None) -> _Left:
        if floor is None:
            return self._roles, self._confident, self._answered
        kept = [r.is_confident(floor) for r in self.top]
        roles = tuple(compress(self._roles, kept))
        if REPEATED in roles:  # The first appearance may be the one that was cut.
            roles = roles_in(list(compress(self.top, kept)), self._case)
        return roles, tuple(compress(self._confident, kept)), self._answered
