"""The metrics that a stricter threshold or a smaller K would have given."""

import math
from dataclasses import replace
from typing import NamedTuple

from matchrun.answers import Answer
from matchrun.scoring.diff import Side
from matchrun.scoring.metrics import Summary, summarise
from matchrun.scoring.outcomes import Rules, judge_repeats


class Point(NamedTuple):
    threshold: int | None
    """None for the lists as they were stored."""
    top_k: int
    summary: Summary


class Sweep:
    """A cut can only remove, so nothing is said of what the service did not return."""

    def __init__(self, run: Side, rules: Rules) -> None:
        self._run, self._rules = run, rules
        lists = [a.recommendations for case in run.cases for a in run.answers[case.case_id]]
        self.largest_k = run.top_k or max(1, *map(len, lists))
        self.top_k = min(rules.top_k, self.largest_k)
        seen = {r.confidence for listed in lists for r in listed[: self.largest_k]}
        # The service's floor is not in the data: the lowest score seen is the lowest it must allow.
        scores = [math.floor(min(max(score, 0), 100)) for score in seen if score is not None]
        self.thresholds = range(min(scores), max(scores) + 1) if scores else range(0)

    def over_thresholds(self) -> list[Point]:
        return [self.at(threshold, self.top_k) for threshold in self.thresholds]

    def over_k(self) -> list[Point]:
        return [self.at(None, top_k) for top_k in range(1, self.largest_k + 1)]

    def grid(self) -> list[Point]:
        ks = range(1, self.largest_k + 1)
        return self.over_k() + [self.at(t, top_k) for t in self.thresholds for top_k in ks]

    def at(self, threshold: int | None, top_k: int) -> Point:
        rules = replace(self._rules, top_k=top_k)
        if threshold is not None:
            rules = replace(rules, confidence_threshold=threshold)
        outcomes = (
            judge_repeats(
                case, [self._cut(a, threshold) for a in self._run.answers[case.case_id]], rules
            )
            for case in self._run.cases
        )
        return Point(threshold, top_k, summarise(outcomes))

    def _cut(self, answer: Answer, threshold: int | None) -> Answer:
        if threshold is None:
            return answer
        asked_for = answer.recommendations[: self.largest_k]
        return Answer(tuple([r for r in asked_for if r.is_confident(threshold)]), answer.error)
