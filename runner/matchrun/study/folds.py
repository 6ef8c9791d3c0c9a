"""Folds by group, and the heads that each one trains. A fold never holds its test rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matchrun.errors import InputError
from matchrun.study.costs import best_threshold, cost, pages_saved
from matchrun.study.fitting import Examples, Fit, fit
from matchrun.study.plan import Plan
from matchrun.study.table import Floats, Mask, Table
from matchrun.study.weights import Weights, as_fp32, as_int8, as_ternary
from matchrun.text import some_of

FEWEST_GROUPS = 3
REPRESENTATIONS = ("fp32", "int8", "ternary_ptq", "ternary_ste")


class Head(NamedTuple):
    representation: str
    seed: int
    weights: Weights
    threshold: float
    epoch: int
    penalty: float

    def calls(self, table: Table) -> Mask:
        return scores(table, self.weights) >= self.threshold


def scores(table: Table, weights: Weights) -> Floats:
    # Not a matrix product, whose rounding depends on a row's place: equal rows must score alike.
    summed: Floats = (table.inputs * weights.values).sum(axis=1)
    return summed


@dataclass(frozen=True)
class Fold:
    number: int
    test_group: str
    train: Table
    validation: Table
    plan: Plan

    def heads(self, seed: int) -> Iterator[Head]:
        """One for each of `REPRESENTATIONS`."""

        def ternary(weights: Floats) -> Weights:
            return as_ternary(weights, self.plan.ternary_threshold)

        full = self._train("fp32", seed, as_fp32, np.asarray)
        yield full
        for name, store in (("int8", as_int8), ("ternary_ptq", ternary)):
            fitted = Fit(full.weights.values, full.epoch)
            yield self._head(name, seed, store, fitted, full.penalty)
        yield self._train("ternary_ste", seed, ternary, lambda weights: ternary(weights).values)

    def _train(
        self,
        name: str,
        seed: int,
        store: Callable[[Floats], Weights],
        forward: Callable[[Floats], Floats],
    ) -> Head:
        candidates = []
        for penalty in self.plan.call_penalties or [0.0]:
            train, validation = (
                Examples.of(t, self.plan, penalty) for t in (self.train, self.validation)
            )
            fitted = fit(train, validation, self.plan, seed, forward)
            candidates.append(self._head(name, seed, store, fitted, penalty))
        return min(candidates, key=self._preference)

    def _head(
        self, name: str, seed: int, store: Callable[[Floats], Weights], fitted: Fit, penalty: float
    ) -> Head:
        weights, threshold = store(fitted.weights), 0.0
        if self.plan.call_budget is not None:
            saved = pages_saved(self.validation, self.plan)
            threshold = best_threshold(
                scores(self.validation, weights), saved, self.plan.call_budget
            )
        return Head(name, seed, weights, threshold, fitted.epoch, penalty)

    def _preference(self, head: Head) -> tuple[int, int, float]:
        spent = cost(self.validation, head.calls(self.validation), self.plan)
        return spent.pages, spent.calls, head.penalty


def make_folds(table: Table, plan: Plan) -> list[Fold]:
    """Fold i tests on group i and validates on i + 2, cyclically; the other groups train."""
    groups = sorted(set(table.groups.tolist()))
    if len(groups) < FEWEST_GROUPS:
        raise InputError(
            f"a study needs {FEWEST_GROUPS} groups, to train, validate and test on, "
            f"but there is only {some_of(groups)}"
        )
    flat = [
        group for group in groups if not pages_saved(table.rows(table.groups == group), plan).any()
    ]
    if flat:
        advice = "it needs more questions, or to be merged with another"
        if plan.page_size > 1:
            advice = "for short lists, set page_size to 1 in the plan"
        raise InputError(
            f"every weight is 0 in {some_of(flat)}: the helper changes no page count there at "
            f"page_size {plan.page_size}, so a fold has no signal; {advice}"
        )
    folds = []
    for number, tested in enumerate(groups):
        validated = groups[(number + 2) % len(groups)]
        train = table.rows(~np.isin(table.groups, [tested, validated]))
        folds.append(Fold(number, tested, train, table.rows(table.groups == validated), plan))
    return folds
