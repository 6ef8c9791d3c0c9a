"""Heads, the linear models that decide whether to call the helper, and how they are trained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from matchrun.plumbing.errors import InputError
from matchrun.study.costs import best_threshold, cost, pages_saved
from matchrun.study.observations import FeatureColumns, Floats, Mask, Questions
from matchrun.study.plan import Plan, Representation


class Weights(NamedTuple):
    codes: Floats
    scale: float = 1.0

    @property
    def values(self) -> Floats:
        return self.codes * self.scale


def as_fp32(weights: Floats) -> Weights:
    return Weights(weights.astype(np.float32).astype(np.float64))


def as_int8(weights: Floats) -> Weights:
    """Halves round away from zero."""
    scale = float(np.abs(weights).max()) / 127 or 1.0
    return Weights(np.sign(weights) * np.floor(np.abs(weights) / scale + 0.5), scale)


def as_ternary(weights: Floats, threshold: float) -> Weights:
    sizes = np.abs(weights)
    scale = float(sizes.sum()) / len(sizes)
    return Weights(np.sign(weights) * (sizes >= threshold * scale), scale)


def inputs(columns: FeatureColumns, features: Sequence[str]) -> Floats:
    """A row per question: the named features, then a constant 1."""
    chosen = [columns[name] for name in features]
    return np.column_stack([*chosen, np.ones_like(chosen[0])])


class Examples(NamedTuple):
    inputs: Floats
    labels: Floats
    weights: Floats

    @classmethod
    def of(cls, questions: Questions, plan: Plan, penalty: float = 0.0) -> "Examples":
        """With d the pages saved less the penalty: the label is d > 0, and the weight is |d|."""
        gain = pages_saved(questions, plan) - penalty
        weights = np.abs(gain)
        rows = inputs(questions.features, plan.features_among(questions.features))
        return cls(rows, (gain > 0).astype(float), weights / (weights.mean() or 1))

    def loss(self, head: Floats) -> float:
        scores = self.inputs @ head
        return float(np.mean(self.weights * (np.logaddexp(0, scores) - self.labels * scores)))


class Fit(NamedTuple):
    weights: Floats
    epoch: int


def fit(
    train: Examples,
    validation: Examples,
    plan: Plan,
    seed: int,
    forward: Callable[[Floats], Floats] = np.asarray,
) -> Fit:
    """The earliest epoch of least validation loss. `forward` has an identity gradient."""
    random = np.random.default_rng(seed)
    weights: Floats = random.normal(0, plan.initial_deviation, train.inputs.shape[1:])
    best, least_loss = None, np.inf
    with np.errstate(all="ignore"):
        for epoch in range(1, plan.epochs + 1):
            order = random.permutation(len(train.labels))
            shuffled, labels, row_weights = (column[order] for column in train)
            for start in range(0, len(order), plan.batch_size):
                batch = slice(start, start + plan.batch_size)
                rows = shuffled[batch]
                predicted = 1 / (1 + np.exp(-(rows @ forward(weights))))
                gradient = (row_weights[batch] * (predicted - labels[batch])) @ rows / len(rows)
                weights = weights - plan.learning_rate * (gradient + plan.l2 * weights)
            if (loss := validation.loss(forward(weights))) < least_loss:
                best, least_loss = Fit(weights, epoch), loss
    if best is None or np.abs(best.weights).max() > np.finfo(np.float32).max:
        raise InputError("training diverged; scale the features, or lower the plan's learning_rate")
    return best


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
