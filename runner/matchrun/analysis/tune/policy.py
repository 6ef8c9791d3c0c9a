"""A policy says which commits to show. This fits one for F1.

F1 moves in steps, and its highest point on a hundred cases is mostly luck. So the search starts
from a logistic regression over all commits, and climbs a blurred F1 from there.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matchrun.analysis.tune.candidates import Candidates, Floats, Formula

_STEPS = (1 / 4, 1 / 2, 0.7, 0.87, 1.15, 1.4, 2, 4)
"""The factors by which the search tries to change a weight."""
_MOST_MOVES = 20
_MOST_SEARCHED = 1000
"""The search takes a sample of a larger set. All else is fitted on every case."""
_PRIOR_LOGITS = 3
"""By how much a part is expected to matter more or less than today, over its whole range."""


class Ranking(NamedTuple):
    """The first K commits of each case under some weights."""

    places: NDArray[np.intp]
    """In the stored list."""
    scores: Floats
    """-1 past the end of a list."""
    f1: Floats
    """Of showing none of them, the first, the first two, and so on."""

    @classmethod
    def of(cls, candidates: Candidates, formula: Formula, top_k: int) -> "Ranking":
        totals = formula.scores(candidates.parts) * ~candidates.forced
        scores = np.where(candidates.listed, totals, -1)
        places = np.argsort(-scores, axis=1, kind="stable")[:, :top_k]
        found, right = (
            np.take_along_axis(labels, places, axis=1).cumsum(axis=1)
            for labels in (candidates.expected, candidates.right)
        )
        f1 = (found > 0) * 2 * right / (right + np.arange(1, places.shape[1] + 1))
        return cls(
            places,
            np.take_along_axis(scores, places, axis=1),
            np.column_stack([~candidates.should_match, f1]),
        )

    @property
    def gaps(self) -> Floats:
        """How far each is under the best of its list."""
        return (self.scores[:, :1] - self.scores).round(9)


class Policy(NamedTuple):
    """Show the commits that score `floor` or more, and at most `margin` under the best."""

    formula: Formula
    floor: float
    margin: float

    def shown(self, ranking: Ranking) -> NDArray[np.intp]:
        """How many commits each case gets."""
        kept = (ranking.scores >= self.floor) & (ranking.gaps <= self.margin)
        return np.asarray(kept.sum(axis=1))

    def f1(self, candidates: Candidates, top_k: int) -> Floats:
        """Of each case."""
        ranking = Ranking.of(candidates, self.formula, top_k)
        return ranking.f1[np.arange(len(ranking.f1)), self.shown(ranking)]


def fit(candidates: Candidates, today: Policy, top_k: int) -> Policy:
    """Of equally good policies, this gives the one that changes least."""
    formulas, policies = [today.formula], [today]
    if regressed := _regressed(candidates, today.formula):
        formulas += [regressed, _climbed(candidates, regressed, today.formula, top_k)]
    for formula in formulas:
        _, cut = _best_cut(candidates, formula, top_k)
        policies += [cut._replace(margin=formula.top), cut]
    return max(policies, key=lambda policy: policy.f1(candidates, top_k).sum().round(6))


def _best_cut(candidates: Candidates, formula: Formula, top_k: int) -> tuple[float, Policy]:
    """The best of every floor at every margin, in whole points, and its blurred gain in F1.

    A commit is shown up to some floor and from some margin on. So what it adds to F1 goes into one
    cell of the table, and running sums carry it to the others.
    """
    ranking = Ranking.of(candidates, formula, top_k)
    listed = ranking.scores >= 0
    floors = np.floor((ranking.scores[listed] / formula.point).round(6)).astype(int)
    margins = np.ceil((ranking.gaps[listed] / formula.point).round(6)).astype(int)
    rows, columns = 101, margins.max(initial=0) + 1
    added = np.bincount(floors * columns + margins, np.diff(ranking.f1)[listed], rows * columns)
    table = added.reshape(rows, columns)[::-1].cumsum(axis=0)[::-1].cumsum(axis=1)
    merit = _blur(len(listed), rows) @ table @ _blur(len(listed), columns).T
    merit[: floors.min(initial=100)] = -np.inf  # Nothing is known of a floor under all the data.
    floor, margin = divmod(int(merit.argmax()), int(columns))
    cut = Policy(formula, floor * formula.top / 100, margin * formula.top / 100)
    return float(merit[floor, margin]), cut


@lru_cache
def _blur(cases: int, size: int) -> Floats:
    """Over 2 points for 100 cases, and fewer for more. A faint wide tail centres a plateau."""
    distances, points = np.arange(size)[:, None] - np.arange(size), 2 * (100 / cases) ** (1 / 3)
    bell = np.exp(-((distances / points) ** 2) / 2) + np.exp(-((distances / 10) ** 2) / 2) / 10_000
    return np.asarray(bell / bell.sum(axis=1, keepdims=True))


def _climbed(candidates: Candidates, start: Formula, today: Formula, top_k: int) -> Formula:
    """Change one weight at a time, for as long as that helps."""
    sample = candidates.sample(_MOST_SEARCHED)
    parts, best = sample.parts[sample.scored], start
    reached, _ = _best_cut(sample, start, top_k)
    alone = np.eye(len(start.weights), dtype=bool)[start.weights != 0]
    for _ in range(_MOST_MOVES):
        moves = (np.where(one, step, 1) for one in alone for step in _STEPS)
        formulas = filter(None, (_on_the_scale(best.weights * m, today, parts) for m in moves))
        tried = [_best_cut(sample, formula, top_k) for formula in formulas]
        merit, cut = max(tried, key=lambda each: each[0], default=(reached, None))
        if cut is None or merit <= reached + 1e-6:
            break
        reached, best = merit, cut.formula
    return best


def _regressed(candidates: Candidates, today: Formula) -> Formula | None:
    """The weights that best tell right commits from wrong ones, if there are both.

    They are today's, plus a change to each that is drawn towards 0 where the data says little.
    """
    parts, is_right = candidates.parts[candidates.scored], candidates.right[candidates.scored]
    if is_right.all() or not is_right.any():
        return None
    terms = np.column_stack([parts @ today.weights, parts])
    spans = np.where(np.ptp(terms, axis=0) > 0, np.ptp(terms, axis=0), np.inf)
    priors = np.array([10 * _PRIOR_LOGITS] + [_PRIOR_LOGITS] * len(today.weights))
    slopes = _logistic((terms - terms.mean(axis=0)) / spans, is_right, priors) / spans
    return _on_the_scale(slopes[0] * today.weights + slopes[1:], today, parts)


def _on_the_scale(weights: Floats, today: Formula, parts: Floats) -> Formula | None:
    """Scaled to spread as today's scores do, but not past the top. None if they do not spread."""
    sums = parts @ weights
    if not (len(sums) and (spread := sums.std())):
        return None
    factor = (parts @ today.weights).std() / spread
    if factor * sums.max() > (room := today.top - today.constant) > 0:
        factor = room / sums.max()
    return today._replace(weights=weights * factor).rounded(parts)


def _logistic(terms: Floats, outcomes: NDArray[np.bool_], priors: Floats) -> Floats:
    """The slopes of a logistic regression with normal priors, by Newton's method."""
    terms = np.column_stack([terms, np.ones(len(terms))])
    ridge, slopes = np.append(priors, priors.max()) ** -2.0, np.zeros(terms.shape[1])
    for _ in range(30):
        chances = (1 + np.tanh(terms @ slopes / 2)) / 2
        curvature = (terms.T * (chances * (1 - chances))) @ terms + np.diag(ridge)
        step = np.linalg.solve(curvature, terms.T @ (outcomes - chances) - ridge * slopes)
        slopes += step
        if np.abs(step).max() < 1e-3:
            break
    return slopes[:-1]
