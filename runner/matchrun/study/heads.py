"""Heads, the linear models that decide whether to call the helper, and how they are trained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from matchrun.plumbing.errors import InputError
from matchrun.study.plan import Plan, Representation
from matchrun.study.policies import best_threshold
from matchrun.study.questions import Floats, Mask, Questions, Rows


class Weights(NamedTuple):
    codes: Floats
    scale: float = 1.0

    @property
    def values(self) -> Floats:
        return self.codes * self.scale


def stored(weights: Floats, representation: Representation, plan: Plan) -> Weights:
    sizes = np.abs(weights)
    match representation:
        case "fp32":
            return Weights(weights.astype(np.float32).astype(np.float64))
        case "int8":  # Halves round away from zero.
            scale = float(sizes.max()) / 127 or 1.0
            return Weights(np.sign(weights) * np.floor(sizes / scale + 0.5), scale)
        case "ternary_ptq" | "ternary_ste":
            scale = float(sizes.sum()) / len(sizes)
            return Weights(np.sign(weights) * (sizes >= plan.ternary_threshold * scale), scale)


def _inputs(rows: Rows, features: Sequence[str]) -> Floats:
    """A row per question: the named features, then a constant 1."""
    return np.column_stack([*(rows.features[name] for name in features), np.ones(len(rows))])


class Examples(NamedTuple):
    inputs: Floats
    labels: Floats
    weights: Floats

    @classmethod
    def of(cls, questions: Questions, features: Sequence[str], penalty: float) -> "Examples":
        """With d the pages saved less the penalty: the label is d > 0, and the weight is |d|."""
        gain = questions.saved - penalty
        labels, weights = (gain > 0).astype(float), np.abs(gain)
        return cls(_inputs(questions, features), labels, weights / (weights.mean() or 1))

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


class Head(NamedTuple):
    representation: Representation
    seed: int
    features: Sequence[str]
    weights: Weights
    """One for each feature, then the constant's."""
    threshold: float
    epoch: int
    penalty: float

    def scores(self, rows: Rows) -> Floats:
        # Not a matrix product, whose rounding depends on a row's place: equal rows must tie.
        summed: Floats = (_inputs(rows, self.features) * self.weights.values).sum(axis=1)
        return summed

    def calls(self, rows: Rows) -> Mask:
        return self.scores(rows) >= self.threshold


@dataclass(frozen=True)
class Trainer:
    """Fits weights on `train`, and makes every other choice on `validation`."""

    train: Questions
    validation: Questions
    plan: Plan
    seed: int

    def head(self, representation: Representation) -> Head:
        if representation == "ternary_ste":
            return self._trained(representation, self._as_ternary)
        full = self._full
        return self._head(representation, Fit(full.weights.values, full.epoch), full.penalty)

    @cached_property
    def _full(self) -> Head:
        return self._trained("fp32", np.asarray)

    def _as_ternary(self, weights: Floats) -> Floats:
        return stored(weights, "ternary_ste", self.plan).values

    def _trained(self, representation: Representation, forward: Callable[[Floats], Floats]) -> Head:
        features, candidates = self.plan.features_among(self.train.features), []
        for penalty in self.plan.call_penalties or [0.0]:
            train = Examples.of(self.train, features, penalty)
            validation = Examples.of(self.validation, features, penalty)
            fitted = fit(train, validation, self.plan, self.seed, forward)
            candidates.append(self._head(representation, fitted, penalty))
        return min(candidates, key=self._preference)

    def _head(self, representation: Representation, fitted: Fit, penalty: float) -> Head:
        plan, validation = self.plan, self.validation
        features = plan.features_among(validation.features)
        weights = stored(fitted.weights, representation, plan)
        head = Head(representation, self.seed, features, weights, 0.0, fitted.epoch, penalty)
        if plan.call_budget is None:
            return head
        threshold = best_threshold(head.scores(validation), validation.saved, plan.call_budget)
        return head._replace(threshold=threshold)

    def _preference(self, head: Head) -> tuple[int, int, float]:
        cost = self.validation.cost(head.calls(self.validation))
        return cost.pages, cost.calls, head.penalty
