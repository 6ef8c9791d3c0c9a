"""The whole experiment: every head, tested on the group that it never saw, beside the controls."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import some_of
from matchrun.study.heads import Head, Trainer
from matchrun.study.observations import Observation
from matchrun.study.plan import FEWEST_GROUPS, REPRESENTATIONS, Plan, Representation
from matchrun.study.policies import Result, best_threshold, measure
from matchrun.study.questions import Floats, Integers, Mask, Questions, Rows, as_arrays

GAP_FEATURE = "top_gap"
SKIPPED_SHARES = (0.1, 0.2)

_Policy = Callable[[Rows], Mask]


class Fold(NamedTuple):
    """It never holds the questions that it is tested on."""

    number: int
    test_group: str
    train: Questions
    validation: Questions


class FoldHead(NamedTuple):
    fold: Fold
    head: Head
    always_calls: bool
    """On the fold's test group."""


class Skipping(NamedTuple):
    safest: Literal["highest", "lowest"]
    """The end of the feature's values at which skipping the helper loses less."""
    pages_lost: Mapping[float, float]
    """By the share of questions that is skipped. Negative where skipping saves pages."""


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
    questions, no_match = as_arrays(observations, plan.page_size)
    features, folds = plan.features_among(questions.features), _folds(questions)

    def measured(policy: _Policy) -> Result:
        return measure(policy(questions), policy(no_match), questions, no_match, plan)

    held_out, fold_heads = {}, []
    for seed in plan.seeds:
        trainers = [Trainer(fold.train, fold.validation, plan, seed) for fold in folds]
        for representation in REPRESENTATIONS:
            heads = [trainer.head(representation) for trainer in trainers]
            held_out[representation, seed] = measured(_pooled([h.calls for h in heads], folds))
            for fold, head in zip(folds, heads, strict=True):
                calls = head.calls(questions)[questions.groups == fold.test_group]
                fold_heads.append(FoldHead(fold, head, bool(calls.all())))

    saved, references = questions.saved, {}
    if GAP_FEATURE in questions.features:
        references["score_gap"] = measured(_pooled([_by_gap(fold, plan) for fold in folds], folds))
    references["oracle"] = measure(saved > 0, _never(no_match), questions, no_match, plan)
    final = Trainer(questions, questions, plan, plan.seeds[0]).head(plan.representation)
    return Experiment(
        plan=plan,
        groups=questions.group_names,
        no_match_cases=len(no_match),
        baseline=measured(_never),
        always=measured(lambda rows: ~_never(rows)),
        references=references,
        held_out=held_out,
        fold_heads=fold_heads,
        final_head=final,
        final_result=measured(final.calls),
        auc={
            name: [weighted_auc(fold.train.features[name], fold.train.saved) for fold in folds]
            for name in features
        },
        skipping={name: skipping(values, saved) for name, values in questions.features.items()},
    )


def _folds(questions: Questions) -> list[Fold]:
    """Fold i tests on group i and validates on i + 2, cyclically; the other groups train.

    Raises `InputError` for too few groups, or for one in which the helper changes nothing.
    """
    groups = questions.group_names
    if len(groups) < FEWEST_GROUPS:
        raise InputError(
            f"a study needs {FEWEST_GROUPS} groups, to train, validate and test on, "
            f"but there is only {some_of(groups)}"
        )
    if flat := [group for group in groups if not questions.in_groups(group).saved.any()]:
        remedy = "it needs more questions, or to be merged with another"
        if questions.page_size > 1:
            remedy = "for short lists, set page_size to 1 in the plan"
        raise InputError(
            f"every weight is 0 in {some_of(flat)}: the helper changes no page count there at "
            f"page_size {questions.page_size}, so a fold has no signal; {remedy}"
        )
    folds = []
    for number, tested in enumerate(groups):
        validated = groups[(number + 2) % len(groups)]
        train = questions.in_groups(*set(groups) - {tested, validated})
        folds.append(Fold(number, tested, train, questions.in_groups(validated)))
    return folds


def _never(rows: Rows) -> Mask:
    return np.zeros(len(rows), bool)


def _pooled(policies: Sequence[_Policy], folds: Sequence[Fold]) -> _Policy:
    """Each row is decided by the policy of the fold that tests on its group."""

    def calls(rows: Rows) -> Mask:
        tested = [rows.groups == fold.test_group for fold in folds]
        decided = [policy(rows) for policy in policies]
        # The first fold stands in for a no-match case outside every group.
        return np.select(tested, decided, default=decided[0])

    return calls


def _by_gap(fold: Fold, plan: Plan) -> _Policy:
    """Call when the top two scores are close. How close is chosen on validation."""
    budget = plan.max_call_share if plan.call_budget is None else plan.call_budget
    closeness = -fold.validation.features[GAP_FEATURE]
    threshold = best_threshold(closeness, fold.validation.saved, budget)
    return lambda rows: -rows.features[GAP_FEATURE] >= threshold


def weighted_auc(values: Floats, saved: Integers) -> float | None:
    """How often a question that the helper helps has a higher value than one that it hurts.

    Each weighs the pages at stake. 0.5 is no signal, and None means that one kind is absent.
    """
    _, level = np.unique(values, return_inverse=True)
    helped = np.bincount(level, np.maximum(saved, 0))
    hurt = np.bincount(level, np.maximum(-saved, 0))
    if not helped.any() or not hurt.any():
        return None
    return float(helped @ (np.cumsum(hurt) - hurt / 2) / (helped.sum() * hurt.sum()))


def skipping(values: Floats, saved: Integers) -> Skipping:
    """The pages lost, against always calling, by skipping the feature's safest questions.

    AUC gives no weight to a question whose pages tie, though those are the ones to skip.
    """
    ends = (
        Skipping("highest", _lost_by_skipping_lowest(-values, saved)),
        Skipping("lowest", _lost_by_skipping_lowest(values, saved)),
    )
    return min(ends, key=lambda end: sum(end.pages_lost.values()))


def _lost_by_skipping_lowest(values: Floats, saved: Integers) -> dict[float, float]:
    # Interpolating within a level counts equal values pro rata, whatever the order of the rows.
    _, level = np.unique(values, return_inverse=True)
    skipped = np.cumsum([0, *np.bincount(level)]) / len(values)
    lost = np.cumsum([0, *np.bincount(level, saved)])
    return {share: float(np.interp(share, skipped, lost)) for share in SKIPPED_SHARES}
