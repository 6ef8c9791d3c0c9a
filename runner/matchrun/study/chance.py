"""Whether a difference between two policies could be chance. Each question is its own control."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from matchrun.scoring.statistics import ALPHA, Flips, Z, flips_of, interval_of_sum
from matchrun.study.observations import Integers, Mask

POWER = 0.8


class Saving(NamedTuple):
    """The pages that one policy saves over another, and their paired 95% interval."""

    pages: int
    low: float
    high: float

    @classmethod
    def of(cls, saved: Integers, meetings: Integers) -> "Saving":
        changes = zip(meetings.tolist(), saved.tolist(), strict=True)
        return cls(int(saved.sum()), *interval_of_sum(changes))

    def questions_to_decide(self, questions: int, negligible_pages: float) -> int:
        """How many questions would give the interval an 80% chance to decide, at today's saving.

        It decides by lying wholly above 0, or wholly below `negligible_pages`.
        """
        distance = max(self.pages, negligible_pages - self.pages)
        error = (self.high - self.pages) / Z
        return math.ceil(questions * ((Z + NormalDist().inv_cdf(POWER)) * error / distance) ** 2)


def flips(right_before: Mask, right_after: Mask, meetings: Integers) -> Flips:
    return flips_of(
        zip(meetings.tolist(), right_before.tolist(), right_after.tolist(), strict=True)
    )


def worse_beyond_chance(change: Flips) -> bool:
    return change.lost > change.gained and change.p_value < ALPHA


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
