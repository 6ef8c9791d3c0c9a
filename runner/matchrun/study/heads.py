"""Heads, the linear models that decide whether to call the helper, and how they are trained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from matchrun.study.costs import best_threshold, cost, pages_saved
from matchrun.study.fitting import Examples, Fit, fit, inputs
from matchrun.study.observations import FeatureColumns, Floats, Mask, Questions
from matchrun.study.plan import Plan, Representation
from matchrun.study.weights import Weights, as_fp32, as_int8, as_ternary

REPRESENTATIONS: tuple[Representation, ...] = get_args(Representation)


class Head(NamedTuple):
    representation: Representation
    seed: int
    features: Sequence[str]
    weights: Weights
    """One for each feature, then the constant's."""
    threshold: float
    epoch: int
    penalty: float

    def scores(self, columns: FeatureColumns) -> Floats:
        # Not a matrix product, whose rounding depends on a row's place: equal rows must tie.
        summed: Floats = (inputs(columns, self.features) * self.weights.values).sum(axis=1)
        return summed

    def calls(self, columns: FeatureColumns) -> Mask:
        return self.scores(columns) >= self.threshold


@dataclass(frozen=True)
class Trainer:
    """Fits weights on `train`, and makes every other choice on `validation`."""

    train: Questions
    validation: Questions
    plan: Plan

    def heads(self, seed: int) -> dict[Representation, Head]:
        """A head in each of the `REPRESENTATIONS`."""

        def ternary(weights: Floats) -> Weights:
            return as_ternary(weights, self.plan.ternary_threshold)

        full = self._trained("fp32", seed, as_fp32, np.asarray)
        fitted = Fit(full.weights.values, full.epoch)
        heads = (
            full,
            self._head("int8", seed, as_int8, fitted, full.penalty),
            self._head("ternary_ptq", seed, ternary, fitted, full.penalty),
            self._trained("ternary_ste", seed, ternary, lambda weights: ternary(weights).values),
        )
        return {head.representation: head for head in heads}

    def _trained(
        self,
        representation: Representation,
        seed: int,
        store: Callable[[Floats], Weights],
        forward: Callable[[Floats], Floats],
    ) -> Head:
        candidates = []
        for penalty in self.plan.call_penalties or [0.0]:
            train = Examples.of(self.train, self.plan, penalty)
            validation = Examples.of(self.validation, self.plan, penalty)
            fitted = fit(train, validation, self.plan, seed, forward)
            candidates.append(self._head(representation, seed, store, fitted, penalty))
        return min(candidates, key=self._preference)

    def _head(
        self,
        representation: Representation,
        seed: int,
        store: Callable[[Floats], Weights],
        fitted: Fit,
        penalty: float,
    ) -> Head:
        features, weights = self.plan.features_among(self.train.features), store(fitted.weights)
        head = Head(representation, seed, features, weights, 0.0, fitted.epoch, penalty)
        if self.plan.call_budget is None:
            return head
        scores = head.scores(self.validation.features)
        saved = pages_saved(self.validation, self.plan)
        return head._replace(threshold=best_threshold(scores, saved, self.plan.call_budget))

    def _preference(self, head: Head) -> tuple[int, int, float]:
        spent = cost(self.validation, head.calls(self.validation.features), self.plan)
        return spent.pages, spent.calls, head.penalty
