"""Judging each answer by the labels of its case, and noticing what a small change would turn."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from msgspec import Struct, structs

from matchrun.answers import Answer, Recommendation
from matchrun.cases.case import EXPECTED, REPEATED, RIGHT, UNLABELLED, Case, Role
from matchrun.options import Scoring, one_point
from matchrun.plumbing.hashes import MIN_HASH_DIGITS, CommitSet, same_commit
from matchrun.plumbing.text import counted, some_of
from matchrun.runs import Answers


@dataclass(frozen=True, eq=False)
class Grade:
    """A judged list without its commits. It is all that a metric sees.

    Most cases of a large set share a few grades, so each figure is worked out only a few times.
    """

    roles: tuple[Role, ...]
    confident: tuple[bool, ...]
    possible_hits: int
    """How many expected commits a perfect list of K holds. It is 0 for a no-match case."""
    should_match: bool
    strict: bool
    """Whether a confident false positive fails a match case."""
    answered: bool = True

    @cached_property
    def passed(self) -> bool:
        if not self.answered:
            return False
        if not self.should_match:
            return not any(self.confident)
        return self.rank is not None and not (self.strict and self.confident_false_positives)

    @cached_property
    def hits(self) -> list[int]:
        """The ranks of the expected commits."""
        return self.ranks_of(EXPECTED)

    @cached_property
    def rank(self) -> int | None:
        """Of the first expected commit, from 1."""
        return next(iter(self.hits), None)

    @cached_property
    def has_confident_hit(self) -> bool:
        return any(self.confident[rank - 1] for rank in self.hits)

    @property
    def reciprocal_rank(self) -> float:
        return 1 / self.rank if self.rank else 0.0

    @cached_property
    def false_positives(self) -> list[int]:
        """Their ranks."""
        return [rank for rank, role in enumerate(self.roles, start=1) if role not in RIGHT]

    @cached_property
    def confident_false_positives(self) -> list[int]:
        return [rank for rank in self.false_positives if self.confident[rank - 1]]

    @cached_property
    def badness(self) -> tuple[object, ...]:
        """Orders the repeats of one case: the greatest is the worst."""
        wrong = len(self.confident_false_positives), len(self.false_positives)
        misses = [role is not EXPECTED for role in self.roles]
        losses = not self.answered, not self.passed, -len(self.hits), not self.has_confident_hit
        return *losses, -self.reciprocal_rank, wrong, misses, self.roles

    def ranks_of(self, wanted: Role) -> list[int]:
        return [rank for rank, role in enumerate(self.roles, start=1) if role is wanted]


shared_grade = lru_cache(maxsize=16_384)(Grade)


def roles_in(listed: Sequence[Recommendation], case: Case) -> tuple[Role, ...]:
    """A right commit is right only once: its second appearance is `REPEATED`."""
    labels = "".join(case.labels)
    roles = [UNLABELLED] * len(listed)
    seen: list[str] = []
    for index, recommendation in enumerate(listed):
        commit = recommendation.commit_hash
        # Most commits have no label, which one search of a string shows.
        if commit[:MIN_HASH_DIGITS] in labels:
            role = roles[index] = case.role_of(commit)
            if role in RIGHT:
                if seen and any(same_commit(commit, earlier) for earlier in seen):
                    roles[index] = REPEATED
                seen.append(commit)
    return tuple(roles)


def possible_hits(case: Case, top_k: int) -> int:
    expected = case.expected_commit_hashes
    return len(expected) if len(expected) < 2 else min(len(CommitSet(expected)), top_k)


class Outcome(Struct, frozen=True, gc=False):
    """A case, its answer, and the grade that the answer got."""

    case: Case
    answer: Answer
    """The worst of the case's answers."""
    top: tuple[Recommendation, ...]
    """The first K recommendations."""
    grade: Grade
    unstable: bool = False
    """Whether the repeats gave different commits or verdicts."""

    @property
    def passed(self) -> bool:
        return self.grade.passed

    @property
    def failed(self) -> bool:
        """Answered, and wrongly."""
        return self.grade.answered and not self.grade.passed

    @property
    def error(self) -> str | None:
        return self.answer.error

    @property
    def rank(self) -> int | None:
        """Of the first expected commit, from 1."""
        return self.grade.rank

    @property
    def roles(self) -> tuple[Role, ...]:
        return self.grade.roles

    @property
    def hit(self) -> Recommendation | None:
        return self.top[self.rank - 1] if self.rank else None

    def hashes_at(self, ranks: Iterable[int]) -> list[str]:
        return [self.top[rank - 1].commit_hash for rank in ranks]


def judge_all(cases: Sequence[Case], answers: Answers, options: Scoring) -> list[Outcome]:
    """An outcome for each case that is not a draft."""
    return [judge_repeats(c, answers[c.case_id], options) for c in cases if not c.draft]


def judge_repeats(case: Case, answers: Sequence[Answer], options: Scoring) -> Outcome:
    """The worst repeat stands for the case, so it passes only if every repeat does."""
    if len(answers) == 1:
        return judge(case, answers[0], options)
    outcomes = [judge(case, answer, options) for answer in answers]
    variants = {(o.passed, *(r.commit_hash for r in o.top)) for o in outcomes if o.error is None}
    return structs.replace(max(outcomes, key=_badness), unstable=len(variants) > 1)


def _badness(outcome: Outcome) -> tuple[object, ...]:
    # The list itself only makes the choice independent of the order of arrival.
    return outcome.grade.badness, [(-(r.confidence or 0), r.commit_hash) for r in outcome.top]


def judge(case: Case, answer: Answer, options: Scoring) -> Outcome:
    top, threshold = answer.recommendations[: options["top_k"]], options["confidence_threshold"]
    grade = shared_grade(
        roles_in(top, case),
        tuple([recommendation.is_confident(threshold) for recommendation in top]),
        possible_hits(case, options["top_k"]),
        case.should_match,
        options["fail_on_false_positive"],
        answer.error is None,
    )
    return Outcome(case, answer, top, grade)


def on_another_scale(outcomes: Iterable[Outcome], options: Scoring) -> bool:
    """Whether the confidences run from 0 to 1 though the threshold is above 1.

    Nothing would then be confident, and junk would pass every no-match case.
    """
    highest = 0.0
    for outcome in outcomes:
        for recommendation in outcome.top:
            highest = max(highest, abs(recommendation.confidence or 0))
            if highest > 1:
                return False
    return highest > 0 and options["confidence_threshold"] > 1


def why_no_choice(outcomes: Sequence[Outcome], options: Scoring) -> str | None:
    """Why no run, floor or weight may be chosen by these answers."""
    if lost := [o for o in outcomes if o.error is not None and o.case.is_gated]:
        ids = some_of([outcome.case.case_id for outcome in lost], 5)
        first = "; for the first" * (len({outcome.error for outcome in lost}) > 1)
        return f"no answer for {counted(len(lost), 'case')} ({ids}){first}: {lost[0].error}"
    threshold = options["confidence_threshold"]
    if on_another_scale(outcomes, options):
        return f"every confidence is between 0 and 1, but the threshold is {threshold:g}"
    # The reverse slip is open here, since a run may be scored by another run's threshold.
    if 0 < threshold < 1 and any((r.confidence or 0) > 1 for o in outcomes for r in o.top):
        return f"its confidences run past 1, but the threshold is {threshold:g}"
    return None


AT_RISK_POINTS = 3
ROUNDING = 1e-9


def near_threshold(outcome: Outcome, options: Scoring) -> Recommendation | None:
    """The recommendation on which a pass hangs, if it is within 3 points of the threshold."""
    grade, threshold = outcome.grade, options["confidence_threshold"]
    if not grade.passed:
        return None
    strongest, best = None, -math.inf
    for rank in grade.hits if grade.should_match else range(1, len(outcome.top) + 1):
        commit = outcome.top[rank - 1]
        if commit.confidence is None:
            return None
        if commit.confidence > best:
            strongest, best = commit, commit.confidence
    return (
        strongest
        if abs(best - threshold) <= AT_RISK_POINTS * one_point(options) + ROUNDING
        else None
    )


def tied_at_cutoff(outcome: Outcome, options: Scoring) -> Recommendation | None:
    """The first expected commit, if it shares the K-th place's confidence with a neighbour.

    The order of a tie is arbitrary, so such a case may flip with no change to the matcher.
    """
    listed, top_k = outcome.answer.recommendations, options["top_k"]
    if len(listed) < top_k or (cutoff := listed[top_k - 1].confidence) is None:
        return None
    above = top_k > 1 and listed[top_k - 2].confidence == cutoff
    if not (above or (len(listed) > top_k and listed[top_k].confidence == cutoff)):
        return None
    first = next((r for r in listed if outcome.case.role_of(r.commit_hash) is EXPECTED), None)
    return first if first and first.confidence == cutoff else None
