"""A policy says for each question whether to call the helper. This measures what that comes to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matchrun.scoring.statistics import Flips
from matchrun.study.chance import Saving, beats_random_calls, flips
from matchrun.study.costs import Cost, cost, failed_rules, found_within, pages_saved
from matchrun.study.observations import Mask, NoMatchCases, Questions
from matchrun.study.plan import Plan

RECALL_CUTOFFS = (1, 10)


class Policy(NamedTuple):
    """Where the helper is called."""

    on_questions: Mask
    on_no_match: Mask


@dataclass(frozen=True)
class Result:
    """What a policy costs and changes. Flips are counted from never calling."""

    cost: Cost
    failed_rules: Sequence[str]
    against_baseline: Saving
    against_always: Saving
    beats_random_calls: bool
    recall_flips: dict[int, Flips]
    """By cutoff."""
    false_positives: int
    """The no-match cases that get a confident answer."""
    no_match_flips: Flips

    @property
    def passes(self) -> bool:
        return not self.failed_rules


def constant_policy(calls: bool, questions: Questions, no_match: NoMatchCases) -> Policy:
    return Policy(np.full(len(questions), calls), np.full(len(no_match), calls))


def measure(policy: Policy, questions: Questions, no_match: NoMatchCases, plan: Plan) -> Result:
    """Compare a policy with never and with always calling, question by question."""
    calls, saved, meetings = policy.on_questions, pages_saved(questions, plan), questions.meetings
    spent = cost(questions, calls, plan)
    baseline, always = (cost(questions, np.full_like(calls, each), plan) for each in (False, True))
    ranks = np.where(calls, questions.helper_ranks, questions.baseline_ranks)
    wrong = np.where(
        policy.on_no_match, no_match.helper_false_positives, no_match.baseline_false_positives
    )
    return Result(
        cost=spent,
        failed_rules=failed_rules(spent, baseline, always, plan),
        against_baseline=Saving.of(saved * calls, meetings),
        against_always=Saving.of(-saved * ~calls, meetings),
        beats_random_calls=beats_random_calls(saved, calls, meetings),
        recall_flips={
            cutoff: flips(
                found_within(cutoff, questions.baseline_ranks, questions),
                found_within(cutoff, ranks, questions),
                meetings,
            )
            for cutoff in RECALL_CUTOFFS
        },
        false_positives=int(wrong.sum()),
        no_match_flips=flips(~no_match.baseline_false_positives, ~wrong, no_match.meetings),
    )
