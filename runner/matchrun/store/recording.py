"""Cases with their answers, from a snapshot or from a saved response."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from matchrun.answers import Answer, read_recommendations
from matchrun.cases.case import Case
from matchrun.cases.selection import Selection
from matchrun.errors import InputError
from matchrun.files import JsonObject, read_json
from matchrun.matchers.whylog.responses import AmbiguousError, MatchResponse, ResponseError, unwrap
from matchrun.text import shorten

MISSING = "its application is missing from the response"


@dataclass
class Recording(ABC):
    path: Path
    cases: list[Case]
    answers: dict[str, list[Answer]]
    """By case id, one per repeat."""
    repository_ids: Sequence[int]
    top_k: int | None
    """How many commits were asked for. A saved response does not say."""

    @property
    def name(self) -> str:
        return str(self.path)

    @property
    def repeat(self) -> int:
        return 1

    @abstractmethod
    def applications(self, answers: Iterable[Answer]) -> Iterator[JsonObject]:
        """The whole application behind each answer, as the service wrote it."""

    def narrow(self, selection: Selection, newer: Sequence[Case]) -> None:
        """Drop the cases that a filter kept out of `newer`, or a diff would call them removed."""
        wanted = {case.case_id for case in (*newer, *selection.keep(self.cases))}
        self.cases = [case for case in self.cases if case.case_id in wanted]

    def relabel(self, cases: Sequence[Case]) -> None:
        """Swap in `cases`. A recorded answer holds only for the same question."""
        recorded = {case.case_id: case for case in self.cases}
        for case in cases:
            if case.case_id not in recorded:
                self.answers[case.case_id] = [Answer(error="the run did not ask this case")]
            elif not case.asks_the_same_as(recorded[case.case_id]):
                self.answers[case.case_id] = [
                    Answer(error="the run asked another title or reasons")
                ]
        self.cases = list(cases)


@dataclass
class SavedResponse(Recording):
    raw: list[JsonObject]

    def applications(self, answers: Iterable[Answer]) -> Iterator[JsonObject]:
        return (self.raw[answer.location] for answer in answers)


def read_saved_response(path: Path, cases: Sequence[Case]) -> SavedResponse:
    body = read_json(path)
    try:
        response = MatchResponse(body)
    except ResponseError as error:
        raise InputError(f"{path}: {shorten(str(error), 500)}") from None
    taken_ids = {case.application_id for case in cases}
    answers, problems = {}, []
    for case in cases:
        try:
            index = response.find(case.application_id, case.application_title, taken_ids)
        except AmbiguousError as error:
            problems.append(f"case {case.case_id!r}: {error}")
            continue
        answers[case.case_id] = [
            Answer(error=MISSING)
            if index is None
            else Answer(read_recommendations(response.commits(index)), location=index)
        ]
    if problems:
        raise InputError.listing(path, problems)
    ids = unwrap(body).get("repository_ids")
    return SavedResponse(
        path, list(cases), answers, ids if isinstance(ids, list) else [], None, response.raw
    )
