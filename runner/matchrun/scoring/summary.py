"""The metrics of many cases, pooled."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from matchrun.scoring.metrics import METRICS, Metric
from matchrun.scoring.outcomes import Grade, Outcome


class Ratio(NamedTuple):
    part: float
    whole: int


@dataclass(frozen=True)
class Summary:
    """An errored case never passes, and stays in every divisor."""

    total_cases: int
    passed_cases: int
    match_cases: int
    error_cases: int
    ratios: Mapping[str, Ratio]
    """By metric key. A stored summary lacks the metrics that are newer than it."""

    def value(self, metric: Metric) -> float | None:
        """None where the divisor is 0."""
        part, whole = self.ratios.get(metric.key, (None, 0))
        if part is None or not metric.is_rate:
            return None if part is None else round(part)
        return part / whole if whole else None

    def values(self) -> dict[str, float]:
        """By key, with 0.0 for a divisor of 0, as WhyLog's script has it."""
        found = ((key, self.value(metric)) for key, metric in METRICS.items())
        return {key: 0.0 if value is None else value for key, value in found}

    def to_json(self) -> dict[str, float]:
        return {
            "total_cases": self.total_cases,
            "passed_cases": self.passed_cases,
            "match_cases": self.match_cases,
            "no_match_cases": self.total_cases - self.match_cases,
            **self.values(),
            "error_cases": self.error_cases,
        }


def summarise(outcomes: Iterable[Outcome]) -> Summary:
    return summarise_grades(Counter(outcome.grade for outcome in outcomes))


def summarise_grades(counts: Mapping[Grade, int]) -> Summary:
    """`counts` says how many cases got each grade."""
    return Summary(
        total_cases=sum(counts.values()),
        passed_cases=sum(count for grade, count in counts.items() if grade.passed),
        match_cases=sum(count for grade, count in counts.items() if grade.should_match),
        error_cases=sum(count for grade, count in counts.items() if not grade.answered),
        ratios={key: _pool(metric, counts) for key, metric in METRICS.items()},
    )


def _pool(metric: Metric, counts: Mapping[Grade, int]) -> Ratio:
    parts, whole = list[float](), 0
    for grade, count in counts.items():
        part, own_whole = metric.share(grade)
        parts += [part] * count  # Not part * count, which would round before the exact sum.
        whole += own_whole * count
    return Ratio(math.fsum(parts), whole)


def summarise_by_tag(outcomes: Iterable[Outcome]) -> dict[str, Summary]:
    tagged = defaultdict(list)
    for outcome in outcomes:
        for tag in set(outcome.case.tags):
            tagged[tag].append(outcome)
    return {tag: summarise(tagged[tag]) for tag in sorted(tagged)}
