"""Judging each case's answer by its labels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matchrun.answers import Answer, Recommendation
from matchrun.cases.case import DISTRACTOR, EXPECTED, UNLABELLED, Case, Role
from matchrun.hashes import MIN_HASH_DIGITS

AT_RISK_MARGIN = 3

Answers = Mapping[str, Sequence[Answer]]
"""Each case id's answers, one per repeat."""


@dataclass(frozen=True)
class Rules:
    top_k: int = 5
    confidence_threshold: int = 70
    fail_on_false_positive: bool = False


class Outcome(NamedTuple):
    case: Case
    answer: Answer
    """The worst of the case's answers."""
    passed: bool
    rank: int | None
    """Of the first expected commit, from 1."""
    top: tuple[Recommendation, ...]
    """The first K recommendations."""
    roles: tuple[Role, ...]
    false_positives: tuple[str, ...]
    confident_false_positives: tuple[str, ...]
    distractor_hits: tuple[str, ...]
    unstable: bool = False
    """Whether the repeats gave different commits or verdicts."""

    @property
    def error(self) -> str | None:
        return self.answer.error

    @property
    def failed(self) -> bool:
        """Answered, and wrongly."""
        return not self.passed and self.answer.error is None

    @property
    def reciprocal_rank(self) -> float:
        return 1 / self.rank if self.rank else 0.0

    @property
    def hit(self) -> Recommendation | None:
        return self.top[self.rank - 1] if self.rank else None


def judge_all(cases: Sequence[Case], answers: Answers, rules: Rules) -> list[Outcome]:
    return [judge_repeats(case, answers[case.case_id], rules) for case in cases]


def judge_repeats(case: Case, answers: Sequence[Answer], rules: Rules) -> Outcome:
    """The worst repeat stands for the case, so it passes only if every repeat does."""
    if len(answers) == 1:
        return judge(case, answers[0], rules)
    outcomes = [judge(case, answer, rules) for answer in answers]
    variants = {(o.passed, *(r.commit_hash for r in o.top)) for o in outcomes if o.error is None}
    return max(outcomes, key=_badness)._replace(unstable=len(variants) > 1)


def _badness(outcome: Outcome) -> tuple[object, ...]:
    return (
        outcome.error is not None,
        not outcome.passed,
        -outcome.reciprocal_rank,
        len(outcome.confident_false_positives),
        len(outcome.false_positives),
        # The rest only makes the choice independent of the order of arrival.
        [(-(r.confidence or 0), r.commit_hash) for r in outcome.top],
    )


def judge(case: Case, answer: Answer, rules: Rules) -> Outcome:
    top = answer.recommendations[: rules.top_k]
    labels = "".join(case.labels)
    roles, wrong, confident, distractors = [], [], [], []
    for recommendation in top:
        commit = recommendation.commit_hash
        # Most commits have no label, which one search of a string shows.
        role = case.role_of(commit) if commit[:MIN_HASH_DIGITS] in labels else UNLABELLED
        roles.append(role)
        if role is UNLABELLED or role is DISTRACTOR:
            wrong.append(commit)
            if recommendation.is_confident(rules.confidence_threshold):
                confident.append(commit)
            if role is DISTRACTOR:
                distractors.append(commit)
    rank = roles.index(EXPECTED) + 1 if EXPECTED in roles else None

    if answer.error is not None:
        passed = False
    elif case.should_match:
        passed = rank is not None and not (rules.fail_on_false_positive and confident)
    else:
        passed = not any(r.is_confident(rules.confidence_threshold) for r in top)
    return Outcome(
        case,
        answer,
        passed,
        rank,
        top,
        tuple(roles),
        tuple(wrong),
        tuple(confident),
        tuple(distractors),
    )


def at_risk(outcome: Outcome, rules: Rules) -> Recommendation | None:
    """The recommendation on which a pass hangs, if it is within 3 points of the threshold."""
    if not outcome.passed:
        return None
    strongest, best, every_one_counts = None, -math.inf, not outcome.case.should_match
    for position, role in enumerate(outcome.roles):
        if role is EXPECTED or every_one_counts:
            recommendation = outcome.top[position]
            if recommendation.confidence is None:
                return None
            if recommendation.confidence > best:
                strongest, best = recommendation, recommendation.confidence
    return strongest if abs(best - rules.confidence_threshold) <= AT_RISK_MARGIN else None


def tied_at_cutoff(outcome: Outcome, rules: Rules) -> Recommendation | None:
    """The first expected commit, if it shares the K-th place's confidence with another commit.

    The order of a tie is arbitrary, so such a case may flip with no change to the matcher.
    """
    listed = outcome.answer.recommendations
    if len(listed) < rules.top_k or (cutoff := listed[rules.top_k - 1].confidence) is None:
        return None
    if [r.confidence for r in listed].count(cutoff) < 2:
        return None
    first = next((r for r in listed if outcome.case.role_of(r.commit_hash) is EXPECTED), None)
    return first if first and first.confidence == cutoff else None
