"""A policy says for each question whether to call the helper. This measures what that comes to.

Each question is its own control, so every test and interval is paired.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from matchrun.scoring.statistics import Flips, Z, flips_of, interval_of_sum
from matchrun.study.plan import Plan
from matchrun.study.questions import Cost, Floats, Integers, Mask, NoMatchCases, Questions

RECALL_CUTOFFS = (1, 10)
POWER = 0.8


class Saving(NamedTuple):
    """The pages that one policy saves over another, and their paired 95% interval."""

    pages: int
    low: float
    high: float

    @classmethod
    def of(cls, saved: Integers, meetings: Integers) -> "Saving":
        changed = saved != 0
        changes = zip(meetings[changed].tolist(), saved[changed].tolist(), strict=True)
        return cls(int(saved.sum()), *interval_of_sum(changes))

    def questions_to_decide(self, questions: int, negligible_pages: float) -> int:
        """How many questions would give the interval an 80% chance to decide, at today's saving.

        It decides by lying wholly above 0, or wholly below `negligible_pages`.
        """
        distance = max(self.pages, negligible_pages - self.pages)
        error = (self.high - self.pages) / Z
        return math.ceil(questions * ((Z + NormalDist().inv_cdf(POWER)) * error / distance) ** 2)


@dataclass(frozen=True)
class Result:
    """What a policy costs and changes. Flips are counted from never calling."""

    cost: Cost
    failed_rules: Sequence[str]
    against_baseline: Saving
    against_always: Saving
    beats_random_calls: bool
    recall_flips: dict[int, Flips]
    """By cutoff."""
    false_positives: int
    """The no-match cases that get a confident answer."""
    no_match_flips: Flips

    @property
    def passes(self) -> bool:
        return not self.failed_rules


def measure(
    calls: Mask, no_match_calls: Mask, questions: Questions, no_match: NoMatchCases, plan: Plan
) -> Result:
    """Compare a policy's calls with never and with always calling."""
    saved, meetings, cost = questions.saved, questions.meetings, questions.cost(calls)
    wrong_before = no_match.baseline_false_positives
    wrong = np.where(no_match_calls, no_match.helper_false_positives, wrong_before)
    return Result(
        cost=cost,
        failed_rules=failed_rules(cost, questions.cost(False), questions.cost(True), plan),
        against_baseline=Saving.of(saved * calls, meetings),
        against_always=Saving.of(-saved * ~calls, meetings),
        beats_random_calls=beats_random_calls(saved, calls, meetings),
        recall_flips={
            k: _flips(questions.found_within(k, False), questions.found_within(k, calls), meetings)
            for k in RECALL_CUTOFFS
        },
        false_positives=int(wrong.sum()),
        no_match_flips=_flips(~wrong_before, ~wrong, no_match.meetings),
    )


def _flips(right_before: Mask, right_after: Mask, meetings: Integers) -> Flips:
    changed = right_before != right_after
    columns = (column[changed].tolist() for column in (meetings, right_before, right_after))
    return flips_of(zip(*columns, strict=True))


def beats_random_calls(saved: Integers, calls: Mask, meetings: Integers) -> bool:
    """Whether `calls` saves more than as many calls made at random would, beyond chance.

    This is the permutation test, in its normal approximation. Its variance grows by as much as
    the questions of a meeting pull the same way.
    """
    made, questions = int(calls.sum()), len(calls)
    variance = saved.var() * made * (questions - made) / (questions - 1)
    pulls = (calls - calls.mean()) * (saved - saved.mean())
    if pulls.any():
        variance *= max(1, np.sum(np.bincount(meetings, pulls) ** 2) / np.sum(pulls**2))
    # Not `made * saved.mean()`, whose rounding would decide where the variance is 0.
    advantage = int(saved[calls].sum()) - made * int(saved.sum()) / questions
    return advantage > Z * math.sqrt(variance)


def failed_rules(policy: Cost, baseline: Cost, always: Cost, plan: Plan) -> list[str]:
    """The rules of the bar that `policy` fails, each named by its field of `Cost`."""
    holds = {
        "pages": policy.pages <= always.pages,
        "calls": _within(policy.calls, plan.max_call_share, always.calls),
        "recall_at_1": policy.recall_at_1 >= baseline.recall_at_1,
        "recall_at_10": policy.recall_at_10 >= baseline.recall_at_10,
    }
    return [rule for rule, held in holds.items() if not held]


def best_threshold(scores: Floats, saved: Integers, budget: float) -> float:
    """Within the budget, the threshold with the fewest pages, then the fewest calls.

    The helper is called at or above it, so infinity stands for never.
    """
    order = np.argsort(-scores, kind="stable")
    ranked, total_saved = scores[order], np.cumsum(saved[order])
    best, most_saved = math.inf, 0
    for last in np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True)):
        if _within(int(last) + 1, budget, len(scores)) and total_saved[last] > most_saved:
            best, most_saved = float(ranked[last]), int(total_saved[last])
    return best


def _within(calls: int, share: float, questions: int) -> bool:
    return calls <= share * questions + 1e-9
