"""Cases with their answers, from a snapshot or from a saved response."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from matchrun.answers import Answer
from matchrun.cases.case import Case
from matchrun.cases.selection import Selection
from matchrun.matchers.whylog.responses import AmbiguousError, MatchResponse, ResponseError
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject, read_json
from matchrun.plumbing.text import shorten
from matchrun.scoring.outcomes import Answers
from matchrun.store.schema import Header


@dataclass(frozen=True, kw_only=True)
class Recording(ABC):
    """It is a `Side` of a comparison."""

    path: Path
    cases: Sequence[Case] = field(repr=False)
    answers: Answers = field(repr=False)
    repository_ids: Sequence[int]
    filters: tuple[Selection, ...] = ()
    header: Header | None = None
    """None for a saved response, which does not say how it was asked for."""
    bare_passes = newcomers = frozenset[str]()

    @property
    def name(self) -> str:
        if self.header is None:
            return str(self.path)
        return f"{self.path.stem} ({self.header.label})" if self.header.label else self.path.stem

    @property
    def meta(self) -> Mapping[str, str]:
        return self.header.meta if self.header else {}

    @property
    def top_k(self) -> int | None:
        return self.header.options.top_k if self.header else None

    @property
    def repeat(self) -> int:
        return self.header.options.repeat if self.header else 1

    @abstractmethod
    def applications(self, answers: Iterable[Answer]) -> Iterator[JsonObject]:
        """The whole application behind each answer, as the service wrote it."""

    @abstractmethod
    def notice(self) -> str | None:
        """The remark that the service puts beside its applications."""

    def every_answer(self) -> Iterator[Answer]:
        """Of each repeat of each of `cases`."""
        return (answer for case in self.cases for answer in self.answers[case.case_id])

    def question_digest(self, case: Case) -> str:
        return case.question().digest()

    def would_ask(self, cases: Sequence[Case]) -> Sequence[Case]:
        for selection in self.filters:
            cases = selection.keep(cases)
        return cases

    def filtered(self, selection: Selection) -> Self:
        if not selection:
            return self
        return replace(
            self, cases=selection.require(self.cases), filters=(*self.filters, selection)
        )

    def with_cases(self, cases: Sequence[Case]) -> Self:
        """Under other labels. A recorded answer holds only for the same question."""
        recorded, answers = {case.case_id: case for case in self.cases}, dict(self.answers)
        for case in cases:
            if case.case_id not in recorded:
                answers[case.case_id] = [Answer(error="the run did not ask this case")]
            elif not case.asks_the_same_as(recorded[case.case_id]):
                answers[case.case_id] = [Answer(error="the run asked another title or reasons")]
        return replace(self, cases=list(cases), answers=answers)


@dataclass(frozen=True, kw_only=True)
class SavedResponse(Recording):
    response: MatchResponse = field(repr=False)

    def applications(self, answers: Iterable[Answer]) -> Iterator[JsonObject]:
        return (self.response.raw[answer.application or 0] for answer in answers)

    def notice(self) -> str | None:
        return self.response.notice


def read_saved_response(path: Path, cases: Sequence[Case]) -> SavedResponse:
    try:
        response = MatchResponse(read_json(path))
    except ResponseError as error:
        raise InputError(f"{path}: {shorten(str(error), 500)}") from None
    taken_ids = {case.application_id for case in cases}
    missing = Answer(error="its application is missing from the response")
    answers, problems = {}, []
    for case in cases:
        try:
            index = response.find(case.application_id, case.application_title, taken_ids)
        except AmbiguousError as error:
            problems.append(f"case {case.case_id!r}: {error}")
        else:
            answers[case.case_id] = (missing if index is None else response.answer(index),)
    if problems:
        raise InputError.listing(path, problems)
    ids = response.result.get("repository_ids")
    ids = ids if isinstance(ids, list) else []
    return SavedResponse(
        path=path, cases=cases, answers=answers, repository_ids=ids, response=response
    )
