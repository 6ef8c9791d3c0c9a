"""Folds by group. A fold never holds the questions that it is tested on."""

from typing import NamedTuple

import numpy as np

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import some_of
from matchrun.study.costs import pages_saved
from matchrun.study.observations import Questions
from matchrun.study.plan import Plan

FEWEST_GROUPS = 3


class Fold(NamedTuple):
    number: int
    test_group: str
    train: Questions
    validation: Questions


def make_folds(questions: Questions, plan: Plan) -> list[Fold]:
    """Fold i tests on group i and validates on i + 2, cyclically; the other groups train.

    Raises `InputError` for too few groups, or for one in which the helper changes nothing.
    """
    groups = questions.group_names
    if len(groups) < FEWEST_GROUPS:
        raise InputError(
            f"a study needs {FEWEST_GROUPS} groups, to train, validate and test on, "
            f"but there is only {some_of(groups)}"
        )
    saved = pages_saved(questions, plan)
    if flat := [group for group in groups if not saved[questions.groups == group].any()]:
        remedy = "it needs more questions, or to be merged with another"
        if plan.page_size > 1:
            remedy = "for short lists, set page_size to 1 in the plan"
        raise InputError(
            f"every weight is 0 in {some_of(flat)}: the helper changes no page count there at "
            f"page_size {plan.page_size}, so a fold has no signal; {remedy}"
        )
    folds = []
    for number, tested in enumerate(groups):
        validated = groups[(number + 2) % len(groups)]
        train = questions.where(~np.isin(questions.groups, [tested, validated]))
        folds.append(Fold(number, tested, train, questions.where(questions.groups == validated)))
    return folds
