"""The seven metrics, pooled over outcomes."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from matchrun.scoring.outcomes import Outcome

RATES = ("recall_at_k", "precision_at_k", "mean_reciprocal_rank", "no_match_accuracy")
COUNTS = ("false_positive_count", "high_confidence_false_positive_count", "distractor_hit_count")
METRICS = RATES + COUNTS


class Ratio(NamedTuple):
    part: float
    whole: int

    @property
    def value(self) -> float:
        return self.part / self.whole if self.whole else 0.0


@dataclass(frozen=True)
class Summary:
    """An errored case never passes, and stays in every divisor."""

    total_cases: int
    passed_cases: int
    error_cases: int
    rates: dict[str, Ratio]
    counts: dict[str, int]

    def value(self, metric: str) -> float:
        return self.rates[metric].value if metric in self.rates else self.counts[metric]

    def is_defined(self, metric: str) -> bool:
        return metric in self.counts or self.rates[metric].whole > 0

    def rate(self, metric: str) -> float | None:
        """None where the divisor is 0."""
        return self.value(metric) if self.is_defined(metric) else None

    def to_json(self) -> dict[str, float]:
        return {
            "total_cases": self.total_cases,
            "passed_cases": self.passed_cases,
            "match_cases": self.rates["recall_at_k"].whole,
            "no_match_cases": self.rates["no_match_accuracy"].whole,
            **{metric: self.value(metric) for metric in METRICS},
            "error_cases": self.error_cases,
        }


def summarise(outcomes: Iterable[Outcome]) -> Summary:
    """
    recall_at_k          = match cases with an expected commit in the first K / match cases
    precision_at_k       = expected or accepted recommendations / all recommendations
    mean_reciprocal_rank = sum of 1 / rank of the first expected commit / match cases
    no_match_accuracy    = no-match cases that pass / no-match cases
    """
    total = passed = errors = match_cases = found = no_match_passes = 0
    recommended = wrong = confident = distractors = 0
    reciprocal_ranks = []
    for outcome in outcomes:
        total += 1
        passed += outcome.passed
        errors += outcome.answer.error is not None
        recommended += len(outcome.top)
        wrong += len(outcome.false_positives)
        confident += len(outcome.confident_false_positives)
        distractors += len(outcome.distractor_hits)
        if outcome.case.should_match:
            match_cases += 1
            found += outcome.rank is not None
            reciprocal_ranks.append(outcome.reciprocal_rank)
        else:
            no_match_passes += outcome.passed
    rates = (
        Ratio(found, match_cases),
        Ratio(recommended - wrong, recommended),
        Ratio(math.fsum(reciprocal_ranks), match_cases),
        Ratio(no_match_passes, total - match_cases),
    )
    return Summary(
        total,
        passed,
        errors,
        dict(zip(RATES, rates, strict=True)),
        dict(zip(COUNTS, (wrong, confident, distractors), strict=True)),
    )


def summarise_by_tag(outcomes: Iterable[Outcome]) -> dict[str, Summary]:
    tagged = defaultdict(list)
    for outcome in outcomes:
        for tag in set(outcome.case.tags):
            tagged[tag].append(outcome)
    return {tag: summarise(tagged[tag]) for tag in sorted(tagged)}
