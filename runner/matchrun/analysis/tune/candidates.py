"""A run's lists as arrays, and how its confidences were made of their parts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from matchrun.answers import Breakdown
from matchrun.cases.case import EXPECTED, RIGHT
from matchrun.plumbing.errors import InputError
from matchrun.scoring.outcomes import Outcome, roles_in
from matchrun.scoring.statistics import SEED

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
_Kind = TypeVar("_Kind", bound=np.generic)

CONFIDENCE = "confidence"
"""The name of the total, where it has to serve as a part."""
_SLACK_POINTS = 2
"""How far a service's rounding may take a total from the sum of its parts."""


class Formula(NamedTuple):
    """A score is `constant` plus the weighted parts, kept between 0 and `top`."""

    names: tuple[str, ...]
    weights: Floats
    constant: float
    top: float
    is_whole: bool
    """A matcher that gives whole numbers today may be unable to give others, as WhyLog is."""

    @property
    def point(self) -> float:
        return self.top / 100

    def scores(self, parts: Floats) -> Floats:
        # Added from left to right, so that a half rounds as it does in the printed formula.
        sums = np.full(parts.shape[:-1], self.constant, float)
        for place in np.flatnonzero(self.weights):
            sums += self.weights[place] * parts[..., place]
        return sums.round(0 if self.is_whole else 9).clip(0, self.top)

    def rounded(self, parts: Floats) -> "Formula":
        """To as few digits as move no part's worth by over a quarter of a point."""
        sizes = np.abs(parts).max(axis=0, initial=self.point) / self.point
        digits = [math.ceil(math.log10(2 * size)) for size in sizes]
        weights = np.array(list(map(round, self.weights.tolist(), digits))) + 0.0
        return self._replace(weights=weights, constant=round(self.constant, 2) + 0.0)


@dataclass(frozen=True)
class Candidates:
    """Each array has a row for a case, and all but the last a column for a stored rank."""

    parts: Floats
    """With a third axis for the parts of the formula."""
    listed: Mask
    forced: Mask
    """The service gave these 0 in spite of their parts, and will under any weights."""
    expected: Mask
    right: Mask
    should_match: Mask

    def where(self, cases: Mask) -> "Candidates":
        return Candidates(*(array[cases] for array in vars(self).values()))

    def sample(self, size: int) -> "Candidates":
        """At random, since every n-th case of a patterned file may be of one kind."""
        return self.where(np.random.default_rng(SEED).permutation(len(self.listed)) < size)

    @property
    def scored(self) -> Mask:
        return self.listed & ~self.forced


def candidates_of(outcomes: Sequence[Outcome]) -> tuple[Candidates, Formula]:
    """Every stored commit of each outcome, and today's formula as the data shows it."""
    lists = [outcome.answer.recommendations for outcome in outcomes]
    commits = [commit for own in lists for commit in own]
    if not commits or any(commit.confidence is None for commit in commits):
        raise InputError("tune needs recommendations, each with a confidence")
    totals = np.array([commit.confidence for commit in commits], float)
    kinds: dict[Breakdown, int] = {}  # Most commits share their parts with many others.
    kind_of = [kinds.setdefault(commit.breakdown, len(kinds)) for commit in commits]
    named = [dict(breakdown) for breakdown in kinds]
    names = list(dict.fromkeys(name for own in named for name in own))
    table = np.array([[own.get(name, 0) for name in names] for own in named], float)
    formula, parts = _learn(dict(zip(names, table[kind_of].T, strict=True)), totals)

    lengths = np.array([len(own) for own in lists])
    listed = np.arange(lengths.max()) < lengths[:, None]

    roles = [role for own, o in zip(lists, outcomes, strict=True) for role in roles_in(own, o.case)]
    due = formula.constant + parts @ formula.weights
    is_forced = (totals == 0) & ((due > formula.point) | (CONFIDENCE in formula.names))
    return Candidates(
        parts=_spread(parts, listed),
        listed=listed,
        forced=_spread(is_forced, listed),
        expected=_spread(np.array([role is EXPECTED for role in roles]), listed),
        right=_spread(np.array([role in RIGHT for role in roles]), listed),
        should_match=np.array([outcome.case.should_match for outcome in outcomes]),
    ), formula


def _spread(values: NDArray[_Kind], listed: Mask) -> NDArray[_Kind]:
    """From a row for each commit to a row for each case."""
    by_case = np.zeros((*listed.shape, *values.shape[1:]), values.dtype)
    by_case[listed] = values
    return by_case


def _learn(columns: dict[str, Floats], totals: Floats) -> tuple[Formula, Floats]:
    """The formula, and its parts for each commit.

    Where no weighted sum gives the totals, the total is a part itself, and the others weigh 0.
    """
    top = 1 if totals.max() <= 1 else 100
    scale = top, top > 1 and not (totals % 1).any()
    # A breakdown may repeat the total, under any name.
    columns = {
        f"score_breakdown.{name}" if name == CONFIDENCE else name: own
        for name, own in columns.items()
        if np.abs(own - totals).max() > top / 200
    }
    parts = np.column_stack([*columns.values(), totals])
    # The lowest and the highest total may have been clamped or forced, so they show no weight.
    inner = (totals > 0) & (totals < totals.max())
    for constant in (0, 1) if columns and inner.sum() > len(columns) else ():
        terms = np.column_stack([parts[inner, :-1], np.full(inner.sum(), constant)])
        solved = np.linalg.lstsq(terms, totals[inner], rcond=None)[0]
        if np.abs(terms @ solved - totals[inner]).max() <= _SLACK_POINTS * top / 100:
            found = Formula(tuple(columns), solved[:-1], float(solved[-1]), *scale)
            return found.rounded(parts[:, :-1]), parts[:, :-1]
    return Formula((*columns, CONFIDENCE), np.array([0.0] * len(columns) + [1]), 0, *scale), parts
