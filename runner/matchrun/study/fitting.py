"""Fitting a linear head by SGD on weighted binary cross-entropy."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from matchrun.plumbing.errors import InputError
from matchrun.study.costs import pages_saved
from matchrun.study.observations import FeatureColumns, Floats, Questions
from matchrun.study.plan import Plan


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
