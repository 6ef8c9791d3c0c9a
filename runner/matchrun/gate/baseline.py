"""The baseline: the answers that a person accepted, and the options that they were given under."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from pydantic import Field

from matchrun.answers import Answer, Recommendation
from matchrun.cases.case import LABEL_KEYS, QUARANTINE, Case, Role
from matchrun.cases.reader import parse_case
from matchrun.scoring.outcomes import Outcome
from matchrun.store.schema import GateOptions, Record


class Accepted(Record):
    """One case's accepted answer. A baseline of format 1 knows only that the case passed."""

    passed: bool
    title: str | None = None
    application_id: int | None = None
    quarantined: bool = False
    question: str | None = None
    """A digest, by which a renamed case is followed and an edited one is noticed."""
    labels: dict[Role, tuple[str, ...]] = Field(default_factory=dict)
    commits: tuple[tuple[str, int | float | None, str], ...] | None = None
    """The hash, confidence and subject of the first K."""

    @classmethod
    def of(cls, outcome: Outcome) -> "Accepted":
        case, question = outcome.case, outcome.case.question()
        labels = {role: sorted(getattr(case, key)) for role, key in LABEL_KEYS.items()}
        return cls(
            passed=outcome.passed,
            title=question.title,
            application_id=case.application_id,
            quarantined=case.quarantined,
            question=question.digest(),
            labels={role: tuple(hashes) for role, hashes in labels.items() if hashes},
            commits=tuple((r.commit_hash, r.confidence, r.subject) for r in outcome.top),
        )

    def as_case(self, case_id: str) -> Case:
        """With the labels of the day on which it was accepted."""
        labels = {key: self.labels.get(role, ()) for role, key in LABEL_KEYS.items()}
        rest = {
            "case_id": case_id,
            "application_title": self.title,
            "application_id": self.application_id,
            "should_match": Role.EXPECTED in self.labels,
            "tags": [QUARANTINE] if self.quarantined else [],
        }
        return parse_case(labels | rest)


class Reason(Record):
    """Why a person accepted a run."""

    run: str
    reason: str


class OptionChange(NamedTuple):
    name: str
    old: object
    new: object


class Baseline(Record):
    """It names no target, so it can judge a matcher anywhere."""

    matchrun_baseline: Literal[2] = 2
    options: GateOptions
    meta: dict[str, str] = Field(default_factory=dict)
    reasons: tuple[Reason, ...] = ()
    newcomers: tuple[str, ...] = ()
    """Commits that came in when only some cases were accepted, and are still new to the rest."""
    cases: dict[str, Accepted]

    @property
    def guarded_count(self) -> int:
        return sum(case.passed and not case.quarantined for case in self.cases.values())

    @property
    def commits(self) -> set[str]:
        return {commit for case in self.cases.values() for commit, _, _ in case.commits or ()}

    def option_changes(self, options: GateOptions) -> list[OptionChange]:
        changes = (OptionChange(name, old, getattr(options, name)) for name, old in self.options)
        return [change for change in changes if change.old != change.new]

    @cached_property
    def side(self) -> "BaselineSide":
        return BaselineSide(self)


class BaselineSide:
    """A baseline as the old `Side` of a comparison."""

    name = "the baseline"

    def __init__(self, baseline: Baseline) -> None:
        self._accepted = baseline.cases
        self.meta: Mapping[str, str] = baseline.meta
        self.newcomers = baseline.newcomers
        self.top_k, self.repeat = baseline.options.top_k, baseline.options.repeat
        self.answers = {
            case_id: [Answer(tuple(Recommendation(*commit) for commit in accepted.commits))]
            for case_id, accepted in baseline.cases.items()
            if accepted.commits is not None
        }
        self.cases = [baseline.cases[case_id].as_case(case_id) for case_id in self.answers]
        passing = {case_id for case_id, accepted in baseline.cases.items() if accepted.passed}
        self.bare_passes = passing - self.answers.keys()

    def question_digest(self, case: Case) -> str:
        return self._accepted[case.case_id].question or ""

    def would_ask(self, cases: Sequence[Case]) -> Sequence[Case]:
        return cases
