"""Judging each case's answer by its labels."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct, structs

from matchrun.answers import Answer, Recommendation
from matchrun.cases.case import Case, Role
from matchrun.scoring.grades import Grade, possible_hits, roles_in, shared_grade
from matchrun.scoring.options import Options

Answers = Mapping[str, Sequence[Answer]]
"""Each case id's answers, one per repeat."""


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


def judge_all(cases: Sequence[Case], answers: Answers, options: Options) -> list[Outcome]:
    """An outcome for each case that is not a draft."""
    return [judge_repeats(c, answers[c.case_id], options) for c in cases if not c.draft]


def judge_repeats(case: Case, answers: Sequence[Answer], options: Options) -> Outcome:
    """The worst repeat stands for the case, so it passes only if every repeat does."""
    if len(answers) == 1:
        return judge(case, answers[0], options)
    outcomes = [judge(case, answer, options) for answer in answers]
    variants = {(o.passed, *(r.commit_hash for r in o.top)) for o in outcomes if o.error is None}
    return structs.replace(max(outcomes, key=_badness), unstable=len(variants) > 1)


def _badness(outcome: Outcome) -> tuple[object, ...]:
    # The list itself only makes the choice independent of the order of arrival.
    return outcome.grade.badness, [(-(r.confidence or 0), r.commit_hash) for r in outcome.top]


def judge(case: Case, answer: Answer, options: Options) -> Outcome:
    top, threshold = answer.recommendations[: options.top_k], options.confidence_threshold
    grade = shared_grade(
        roles_in(top, case),
        tuple([recommendation.is_confident(threshold) for recommendation in top]),
        possible_hits(case, options.top_k),
        case.should_match,
        options.fail_on_false_positive,
        answer.error is None,
    )
    return Outcome(case, answer, top, grade)


def on_another_scale(outcomes: Iterable[Outcome], options: Options) -> bool:
    """Whether the confidences run from 0 to 1 though the threshold is above 1.

    Nothing would then be confident, and junk would pass every no-match case.
    """
    highest = 0.0
    for outcome in outcomes:
        for recommendation in outcome.top:
            highest = max(highest, abs(recommendation.confidence or 0))
            if highest > 1:
                return False
    return highest > 0 and options.confidence_threshold > 1
