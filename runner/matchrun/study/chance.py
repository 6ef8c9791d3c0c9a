"""Whether a difference between two policies could be chance. Each question is its own control."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from matchrun.scoring.statistics import ALPHA, Flips, exact_paired_p
from matchrun.study.observations import Integers, Mask

POWER = 0.8

_Z = NormalDist().inv_cdf(1 - ALPHA / 2)


class Saving(NamedTuple):
    """The pages that one policy saves over another, and their paired 95% interval."""

    pages: int
    low: float
    high: float

    @classmethod
    def of(cls, saved: Integers) -> "Saving":
        """With d each question's saving: sum(d) +- 1.96 * sqrt(sum(d^2)).

        That is the spread of the sum if each d is as likely to have the other sign. Unlike a
        bootstrap's, it stays wide when only two or three questions differ.
        """
        total, margin = int(saved.sum()), _Z * float(np.linalg.norm(saved))
        return cls(total, total - margin, total + margin)

    def questions_to_decide(self, questions: int, negligible_pages: float) -> int:
        """How many questions would give the interval an 80% chance to decide, at today's saving.

        It decides by lying wholly above 0, or wholly below `negligible_pages`.
        """
        distance = max(self.pages, negligible_pages - self.pages)
        error = (self.high - self.pages) / _Z
        return math.ceil(questions * ((_Z + NormalDist().inv_cdf(POWER)) * error / distance) ** 2)


def flips(right_before: Mask, right_after: Mask) -> Flips:
    """The cases that went from right to wrong and the other way, with McNemar's exact test."""
    lost, gained = (
        int(np.sum(right_before & ~right_after)),
        int(np.sum(~right_before & right_after)),
    )
    return Flips(lost, gained, exact_paired_p(lost, gained))


def worse_beyond_chance(change: Flips) -> bool:
    return change.lost > change.gained and change.p_value < ALPHA


def beats_random_calls(saved: Integers, calls: Mask) -> bool:
    """Whether `calls` saves more than as many calls made at random would, beyond chance.

    This is the permutation test, in its normal approximation.
    """
    made, questions = int(calls.sum()), len(calls)
    variance = saved.var() * made * (questions - made) / (questions - 1)
    # Not `made * saved.mean()`, whose rounding would decide where the variance is 0.
    advantage = int(saved[calls].sum()) - made * int(saved.sum()) / questions
    return advantage > _Z * math.sqrt(variance)
