"""The whole experiment: every head, tested on the group that it never saw, beside the controls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from matchrun.study.costs import best_threshold, pages_saved
from matchrun.study.feature_signal import Skipping, skipping, weighted_auc
from matchrun.study.folds import Fold, make_folds
from matchrun.study.heads import REPRESENTATIONS, Head, Trainer
from matchrun.study.observations import (
    FeatureColumns,
    Mask,
    NoMatchCases,
    Observation,
    Questions,
    as_arrays,
)
from matchrun.study.plan import Plan, Representation
from matchrun.study.policies import Policy, Result, constant_policy, measure

GAP_FEATURE = "top_gap"

_Rule = Callable[[FeatureColumns], Mask]


class FoldHead(NamedTuple):
    fold: Fold
    head: Head
    always_calls: bool
    """On the fold's test group."""


@dataclass(frozen=True)
class Experiment:
    plan: Plan
    groups: Sequence[str]
    no_match_cases: int
    baseline: Result
    always: Result
    references: dict[str, Result]
    """The score-gap rule, where there is that feature, and the oracle."""
    held_out: dict[tuple[Representation, int], Result]
    """By representation and seed, with each question decided by the fold that tests on it."""
    fold_heads: Sequence[FoldHead]
    final_head: Head
    """Of the plan's representation and first seed, trained on every group."""
    final_result: Result
    """On the questions that trained it, so this can refute the head but never confirm it."""
    auc: dict[str, list[float | None]]
    """Of each feature that the heads read, on each fold's training groups."""
    skipping: dict[str, Skipping]
    """For every feature, whether the heads read it or not."""

    @property
    def questions(self) -> int:
        return self.always.cost.calls

    @property
    def heads_that_always_call(self) -> int:
        return sum(each.always_calls for each in self.fold_heads)


def run_experiment(observations: Sequence[Observation], plan: Plan) -> Experiment:
    """Train and test as the plan says. Raises `InputError` if the observations do not suit it."""
    questions, no_match = as_arrays(observations)
    features, folds = plan.features_among(questions.features), make_folds(questions, plan)
    measured = partial(measure, questions=questions, no_match=no_match, plan=plan)
    pooled = partial(_pooled, folds=folds, questions=questions, no_match=no_match)

    held_out, fold_heads = {}, []
    for seed in plan.seeds:
        trained = [Trainer(fold.train, fold.validation, plan).heads(seed) for fold in folds]
        for representation in REPRESENTATIONS:
            heads = [each[representation] for each in trained]
            policy = pooled([head.calls for head in heads])
            held_out[representation, seed] = measured(policy)
            for fold, head in zip(folds, heads, strict=True):
                calls = policy.on_questions[questions.groups == fold.test_group]
                fold_heads.append(FoldHead(fold, head, bool(calls.all())))

    saved, never = pages_saved(questions, plan), constant_policy(False, questions, no_match)
    references = {}
    if GAP_FEATURE in questions.features:
        references["score_gap"] = measured(pooled([_gap_rule(fold, plan) for fold in folds]))
    references["oracle"] = measured(never._replace(on_questions=saved > 0))
    final = Trainer(questions, questions, plan).heads(plan.seeds[0])[plan.representation]
    return Experiment(
        plan=plan,
        groups=questions.group_names,
        no_match_cases=len(no_match),
        baseline=measured(never),
        always=measured(constant_policy(True, questions, no_match)),
        references=references,
        held_out=held_out,
        fold_heads=fold_heads,
        final_head=final,
        final_result=measured(
            Policy(final.calls(questions.features), final.calls(no_match.features))
        ),
        auc={
            name: [weighted_auc(f.train.features[name], pages_saved(f.train, plan)) for f in folds]
            for name in features
        },
        skipping={name: skipping(values, saved) for name, values in questions.features.items()},
    )


def _pooled(
    rules: Sequence[_Rule], folds: Sequence[Fold], questions: Questions, no_match: NoMatchCases
) -> Policy:
    """Each row is decided by the rule of the fold that tests on its group."""

    def calls(rows: Questions | NoMatchCases) -> Mask:
        decided = rules[0](rows.features)  # Stands for a no-match case outside every group.
        for fold, rule in zip(folds, rules, strict=True):
            tested = rows.groups == fold.test_group
            decided[tested] = rule(rows.features)[tested]
        return decided

    return Policy(calls(questions), calls(no_match))


def _gap_rule(fold: Fold, plan: Plan) -> _Rule:
    """Call when the top two scores are close. How close is chosen on validation."""
    budget = plan.max_call_share if plan.call_budget is None else plan.call_budget
    closeness = -fold.validation.features[GAP_FEATURE]
    threshold = best_threshold(closeness, pages_saved(fold.validation, plan), budget)
    return lambda columns: -columns[GAP_FEATURE] >= threshold
