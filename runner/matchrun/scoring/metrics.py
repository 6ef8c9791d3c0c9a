"""The metrics. To add one, define it in `METRICS`: everything else loops over that."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from matchrun.cases.case import DISTRACTOR, UNLABELLED
from matchrun.scoring.outcomes import Grade

Share = tuple[float, int]
"""What one case adds to a metric's numerator and to its divisor."""

NO_SHARE = (0, 0)


class Scale(Enum):
    """What kind of number a metric is, which decides its interval and its paired test."""

    CASES = auto()
    """A share of cases. It gets a Wilson interval and an exact test."""
    RECOMMENDATIONS = auto()
    """A share of recommendations. It gets a Wilson interval and a randomization test."""
    MEAN = auto()
    """A mean over cases. It gets a randomization test."""
    COUNT = auto()
    """A sum over cases."""


@dataclass(frozen=True)
class Metric:
    """One measure of a run. Its value is the sum of the cases' parts over that of their wholes."""

    key: str
    title: str
    """For people. `{k}` stands for K."""
    formula: str
    scale: Scale
    share: Callable[[Grade], Share]
    higher_is_better: bool = True
    heading: str | None = None
    """Its short name, if it has a column in the tables of runs and tags."""
    max_drop: float | None = None
    """The share of its accepted value that it may lose before the gate is red, by default."""

    @property
    def is_rate(self) -> bool:
        return self.scale is not Scale.COUNT

    @property
    def has_interval(self) -> bool:
        return self.scale in (Scale.CASES, Scale.RECOMMENDATIONS)

    def name(self, top_k: int | str = "K") -> str:
        return self.title.format(k=top_k)

    def gain(self, old: float, new: float) -> float:
        """How much better `new` is. A loss is negative."""
        return new - old if self.higher_is_better else old - new


def f1_of(grade: Grade) -> float:
    """What a user sees: junk costs at any confidence, so a lower floor cannot buy this."""
    if not grade.should_match:
        return float(grade.answered and not grade.roles)
    right = len(grade.roles) - len(grade.false_positives)
    return 2 * right / (len(grade.roles) + right) if grade.rank else 0.0


def _found(grade: Grade) -> Share:
    return (grade.rank is not None, 1) if grade.should_match else NO_SHARE


def _right(grade: Grade) -> Share:
    return len(grade.roles) - len(grade.false_positives), len(grade.roles)


def _reciprocal_rank(grade: Grade) -> Share:
    return (grade.reciprocal_rank, 1) if grade.should_match else NO_SHARE


def _silent(grade: Grade) -> Share:
    return NO_SHARE if grade.should_match else (grade.passed, 1)


def _normalised_gain(grade: Grade) -> Share:
    found = grade.hits[: grade.possible_hits]
    ideal = range(1, grade.possible_hits + 1)
    gained, possible = (sum(1 / math.log2(rank + 1) for rank in ranks) for ranks in (found, ideal))
    return (gained / possible, 1) if grade.should_match else NO_SHARE


def _judged(grade: Grade) -> Share:
    return len(grade.roles) - grade.roles.count(UNLABELLED), len(grade.roles)


F1 = Metric(
    "f1_at_k",
    "F1@{k}",
    "Mean over all cases of 2p / (1 + p), where p is the list's precision, or 0 for a miss; "
    "a no-match case scores 1 if its list is empty",
    Scale.MEAN,
    lambda grade: (f1_of(grade), 1),
    heading="F1",
)
"""The one figure by which runs, floors and weights are chosen."""

_DEFINITIONS = (
    Metric(
        "recall_at_k",
        "Recall@{k}",
        "Match cases with an expected commit in the first K / match cases",
        Scale.CASES,
        _found,
        heading="Recall",
    ),
    Metric(
        "precision_at_k",
        "Precision@{k}",
        "Expected or accepted recommendations / all recommendations",
        Scale.RECOMMENDATIONS,
        _right,
        heading="Precision",
        max_drop=0.05,
    ),
    Metric(
        "mean_reciprocal_rank",
        "MRR",
        "Mean over match cases of 1 / the first expected commit's rank, or 0 for a miss",
        Scale.MEAN,
        _reciprocal_rank,
        heading="MRR",
        max_drop=0.05,
    ),
    Metric(
        "no_match_accuracy",
        "No-match accuracy",
        "No-match cases that pass / no-match cases",
        Scale.CASES,
        _silent,
        heading="No-match",
    ),
    Metric(
        "false_positive_count",
        "False positives",
        "Recommendations that are neither expected nor accepted, or that repeat a commit",
        Scale.COUNT,
        lambda grade: (len(grade.false_positives), 0),
        higher_is_better=False,
        heading="False pos.",
    ),
    Metric(
        "high_confidence_false_positive_count",
        "Confident false positives",
        "False positives that are confident",
        Scale.COUNT,
        lambda grade: (len(grade.confident_false_positives), 0),
        higher_is_better=False,
    ),
    Metric(
        "distractor_hit_count",
        "Distractor hits",
        "Recommendations that are distractors",
        Scale.COUNT,
        lambda grade: (grade.roles.count(DISTRACTOR), 0),
        higher_is_better=False,
    ),
    Metric(
        "ndcg_at_k",
        "nDCG@{k}",
        "Mean over match cases of the sum of 1 / log2(rank + 1) over the expected commits, "
        "divided by that of a perfect list",
        Scale.MEAN,
        _normalised_gain,
        heading="nDCG",
        max_drop=0.05,
    ),
    Metric(
        "judged_at_k",
        "Judged@{k}",
        "Recommendations that carry a label of any kind / all recommendations",
        Scale.RECOMMENDATIONS,
        _judged,
    ),
    F1,
)

METRICS = {metric.key: metric for metric in _DEFINITIONS}
"""Every metric, by its key."""


def rates_first() -> list[Metric]:
    """The metrics in the order in which people are shown them."""
    return sorted(METRICS.values(), key=lambda metric: (metric is not F1, not metric.is_rate))


def main_metrics() -> list[Metric]:
    """Those that have a column in tables."""
    return [metric for metric in rates_first() if metric.heading]
