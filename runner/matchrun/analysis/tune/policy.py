"""A policy says which commits to show. This fits one for F1.

F1 moves in steps, and its highest point on a hundred cases is mostly luck. So the search starts
from a regression over the commits of each list, and leaves it only for a clearly better plateau.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matchrun.analysis.tune.candidates import Candidates, Floats, Formula

_STEPS = (1 / 4, 1 / 2, 0.7, 0.87, 1.15, 1.4, 2, 4)
"""The factors by which the search tries to change a weight."""
_MOST_MOVES = 20
_LEAST_GAIN = 0.2
"""Of a move, in cases."""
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
    start = _regressed(candidates, today.formula) or today.formula
    _, cut = _best_cut(candidates, start, top_k)
    _, climbed = _best_cut(candidates, _climbed(candidates, start, today.formula, top_k), top_k)
    gains = climbed.f1(candidates, top_k) - cut.f1(candidates, top_k)
    if gains.sum() > np.linalg.norm(gains):  # Luck alone moves the sum by that much.
        cut = climbed
    policies = today, cut._replace(margin=cut.formula.top), cut
    return max(policies, key=lambda policy: policy.f1(candidates, top_k).sum().round(6))


def _best_cut(candidates: Candidates, formula: Formula, top_k: int) -> tuple[float, Policy]:
    """A margin and the middle of its good floors, in whole points, and how good they are.

    A commit is shown up to some floor and from some margin on. So what it adds to F1 goes into one
    cell of the table, and running sums carry it to the others. Each cell then votes, e times less
    for each case that it is behind the best, so a wide plateau beats a narrow peak.
    """
    ranking = Ranking.of(candidates, formula, top_k)
    listed = ranking.scores >= 0
    floors = np.floor((ranking.scores[listed] / formula.point).round(6)).astype(int)
    margins = np.ceil((ranking.gaps[listed] / formula.point).round(6)).astype(int)
    rows, columns = 101, margins.max(initial=0) + 1
    added = np.bincount(floors * columns + margins, np.diff(ranking.f1)[listed], rows * columns)
    table = added.reshape(rows, columns)[::-1].cumsum(axis=0)[::-1].cumsum(axis=1)
    table[: floors.min(initial=100)] = -np.inf  # Nothing is known of a floor under all the data.
    votes = np.exp(table - table.max())
    margin = int(votes.sum(axis=0).argmax())
    floor = round(np.average(np.arange(rows), weights=votes[:, margin]))
    merit = table.max() + np.log(votes[:, margin].sum())
    return float(merit), Policy(formula, floor * formula.top / 100, margin * formula.top / 100)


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
        if cut is None or merit <= reached + _LEAST_GAIN:
            break
        reached, best = merit, cut.formula
    return best


def _regressed(candidates: Candidates, today: Formula) -> Formula | None:
    """The weights that best lift a list's right commits over its wrong ones, if a list has both.

    They are today's, plus a change to each that is drawn towards 0 where the data says little.
    Commits are compared within a list only, since one case may lift a part for all its commits.
    """
    right, wrong = candidates.scored & candidates.right, candidates.scored & ~candidates.right
    is_mixed = np.asarray(right.any(axis=1) & wrong.any(axis=1))
    if not is_mixed.any():
        return None
    terms = np.dstack([candidates.parts @ today.weights, candidates.parts])
    spans = np.ptp(terms[candidates.scored], axis=0)
    priors = np.array([10 * _PRIOR_LOGITS] + [_PRIOR_LOGITS] * len(today.weights), float)
    spans[spans == 0] = np.inf
    slopes = _conditional_logit(terms[is_mixed] / spans, candidates.where(is_mixed), priors) / spans
    parts = candidates.parts[candidates.scored]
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


def _conditional_logit(terms: Floats, candidates: Candidates, priors: Floats) -> Floats:
    """The slopes under which a softmax over each list picks a right commit, by Newton's method."""
    right = candidates.scored & candidates.right
    wanted = right / right.sum(axis=1, keepdims=True)
    rows, ridge, slopes = np.concatenate(terms), priors**-2.0, np.zeros(len(priors))
    for _ in range(40):
        logits = np.where(candidates.scored, terms @ slopes, -np.inf)
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        means = np.einsum("cr,crt->ct", chances, terms)
        curvature = (rows.T * chances.ravel()) @ rows - means.T @ means + np.diag(ridge)
        step = np.linalg.solve(curvature, rows.T @ (wanted - chances).ravel() - ridge * slopes)
        slopes += step / max(1, np.abs(step).max() / _PRIOR_LOGITS)  # A long step overshoots.
        if np.abs(step).max() < 1e-3:
            break
    return slopes
