"""Whole match responses: one that a user saved, and those behind a run's answers."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import structs

from matchrun.answers import Answer
from matchrun.cases.case import Case
from matchrun.matchers.whylog.building import with_required_keys
from matchrun.matchers.whylog.responses import AmbiguousError, MatchResponse, ResponseError
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject, read_json
from matchrun.plumbing.text import shorten
from matchrun.runs import Run
from matchrun.store.reader import parse_line


def read_saved_response(path: Path, cases: Sequence[Case], *, to_compare: bool) -> Run:
    """Only a comparison needs the answers' shapes, which take a quarter of the time."""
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
            answer = missing if index is None else response.answer(index, with_shape=to_compare)
            answers[case.case_id] = (structs.replace(answer, response=response),)
    if problems:
        raise InputError.listing(path, problems)
    ids = response.result.get("repository_ids")
    ids = ids if isinstance(ids, list) else []
    return Run(name=str(path), path=path, cases=cases, answers=answers, repository_ids=ids)


def applications(
    run: Run, answers: Iterable[Answer], searched: Iterable[Sequence[int]]
) -> Iterator[JsonObject]:
    """The whole application behind each answer. `searched` has the repository ids of each."""
    for (answer, response), ids in zip(_responses(run, answers), searched, strict=True):
        application = response.raw[answer.application or 0]
        if run.header and (run.header.target.function or run.header.target.matcher):
            commits = application["recommended_commits"]
            application["recommended_commits"] = [with_required_keys(c, ids) for c in commits]
        yield application


def notice(run: Run) -> str | None:
    """The remark that the service puts beside its applications."""
    answered = (a for repeats in run.answers.values() for a in repeats if a.error is None)
    return next((response.notice for _, response in _responses(run, answered)), None)


def _responses(run: Run, answers: Iterable[Answer]) -> Iterator[tuple[Answer, MatchResponse]]:
    if run.header is None:
        yield from ((answer, answer.response) for answer in answers)
        return
    with run.path.open("rb") as file:
        for answer in answers:
            file.seek(answer.offset)
            yield answer, MatchResponse(parse_line(file.readline())["response"])
