"""The whole experiment: every head, tested on the group that it never saw, beside the controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matchrun.study.costs import Cost, best_threshold, cost, keeps_recall, pages_saved, passes_gate
from matchrun.study.fitting import Examples, weighted_auc
from matchrun.study.folds import REPRESENTATIONS, Fold, Head, make_folds
from matchrun.study.plan import Plan
from matchrun.study.table import Mask, Table

GAP_FEATURE = "top_gap"


class Policy(NamedTuple):
    representation: str
    seed: int
    cost: Cost
    passes: bool


class TestedHead(NamedTuple):
    fold: Fold
    head: Head
    always_calls: bool


@dataclass(frozen=True)
class Experiment:
    plan: Plan
    baseline: Cost
    always: Cost
    references: dict[str, Cost]
    """The score-gap rule, where there is that feature, and the oracle."""
    policies: list[Policy]
    heads: list[TestedHead]
    signal: dict[str, list[float | None]]
    """Each feature's weighted AUC on each fold's training groups."""

    @property
    def questions(self) -> int:
        return self.always.calls

    @property
    def heads_that_always_call(self) -> int:
        return sum(tested.always_calls for tested in self.heads)

    @property
    def advice(self) -> str:
        """A head must pass under every seed: no winner is picked among them."""
        for representation in REPRESENTATIONS:
            runs = [policy for policy in self.policies if policy.representation == representation]
            if all(run.passes and run.cost.pages < self.baseline.pages for run in runs):
                return (
                    f"Use the {representation} head of seed {runs[0].seed}: it passes the gate "
                    f"under every seed, at {runs[0].cost.calls / self.questions:.0%} of the calls."
                )
        if self.always.pages >= self.baseline.pages:
            return "Never call the helper: it saves no pages."
        if not keeps_recall(self.always, self.baseline):
            return "Never call the helper: it saves pages, but loses recall."
        return (
            f"Always call the helper: it saves {1 - self.always.pages / self.baseline.pages:.0%} "
            "of the pages, and no head passes the gate under every seed."
        )


def run_experiment(table: Table, plan: Plan) -> Experiment:
    folds = make_folds(table, plan)
    tested = [table.groups == fold.test_group for fold in folds]
    baseline, always = (cost(table, np.full(len(table), calls), plan) for calls in (False, True))

    def pooled(calls_by_fold: Sequence[Mask]) -> Cost:
        """Each row is decided by the fold that tests on it."""
        return cost(table, np.any(np.array(calls_by_fold) & tested, axis=0), plan)

    policies, heads = [], []
    for seed in plan.seeds:
        for alike in zip(*(fold.heads(seed) for fold in folds), strict=True):
            calls = [head.calls(table) for head in alike]
            spent = pooled(calls)
            passes = passes_gate(spent, baseline, always, plan)
            policies.append(Policy(alike[0].representation, seed, spent, passes))
            heads += [
                TestedHead(fold, head, bool(called[rows].all()))
                for fold, head, called, rows in zip(folds, alike, calls, tested, strict=True)
            ]
    references = {}
    if GAP_FEATURE in table.feature_names:
        references["score_gap"] = pooled([_gap_rule(fold, table) for fold in folds])
    references["oracle"] = cost(table, pages_saved(table, plan) > 0, plan)
    return Experiment(plan, baseline, always, references, policies, heads, _signal(folds))


def _gap_rule(fold: Fold, table: Table) -> Mask:
    """Call when the top two scores are close. How close is chosen on validation."""
    plan, column = fold.plan, list(fold.train.feature_names).index(GAP_FEATURE)
    budget = plan.max_call_share if plan.call_budget is None else plan.call_budget
    closeness = -fold.validation.inputs[:, column]
    threshold = best_threshold(closeness, pages_saved(fold.validation, plan), budget)
    return -table.inputs[:, column] >= threshold


def _signal(folds: Sequence[Fold]) -> dict[str, list[float | None]]:
    training = [Examples.of(fold.train, fold.plan) for fold in folds]
    return {
        name: [weighted_auc(examples.inputs[:, column], examples) for examples in training]
        for column, name in enumerate(folds[0].train.feature_names)
    }
