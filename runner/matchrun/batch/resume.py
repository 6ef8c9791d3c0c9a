"""Carrying an earlier run's answers into this one."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from matchrun.cases.case import Case
from matchrun.errors import InputError
from matchrun.files import json_line
from matchrun.store.folder import TargetFolder
from matchrun.store.reader import Entry, read_answers
from matchrun.store.schema import Header
from matchrun.store.writer import Arrival, Question

MAX_AGE = timedelta(hours=1)


class NotResumableError(Exception):
    pass


def resumable_run(folder: TargetFolder, header: Header) -> Entry:
    """The target's newest run, if the run that `header` begins may use its answers."""
    try:
        newest = next(folder.entries(), None)
        if newest is None:
            raise NotResumableError("there is no earlier run")
        if obstacle := _obstacle(newest, header):
            raise NotResumableError(obstacle)
    except InputError as damage:
        raise NotResumableError(damage) from None
    return newest


def _obstacle(newest: Entry, header: Header) -> str | None:
    """Old answers must not vouch for a new deployment."""
    name, closing = newest.name, newest.closing
    if closing and (closing.complete or not closing.summary.error_cases):
        return f"the newest run, {name}, lacks no answer"
    before, asked = _request_options(newest.header), _request_options(header)
    if differing := [option for option in asked if asked[option] != before[option]]:
        return f"the newest run, {name}, had other options ({', '.join(differing)})"
    arrivals = (line.at for line, _, answer in read_answers(newest.path) if answer.error is None)
    last = max(arrivals, default=None)
    if last is None:
        return f"the newest run, {name}, holds no answer"
    if abs(header.started_at - last) >= MAX_AGE:
        return f"the last answer of {name} is over an hour old"
    return None


def reusable_answers(earlier: Entry, cases: Sequence[Case]) -> Iterator[tuple[Question, Arrival]]:
    """The answers whose case still has the same id and input, under its present labels."""
    positions = {case.case_id: position for position, case in enumerate(cases)}
    for line, asked, answer in read_answers(earlier.path):
        position = positions.get(asked.case_id)
        if position is None or answer.error is not None:
            continue
        case = cases[position]
        if case.asks_the_same_as(asked) and case.application_id == asked.application_id:
            at = line.at.isoformat(timespec="milliseconds")
            arrival = Arrival(answer, json_line(line.response), line.application, at)
            yield Question(position, line.repeat, case), arrival


def _request_options(header: Header) -> dict[str, object]:
    scoring_only = {"confidence_threshold", "fail_on_false_positive"}
    options = header.options.model_dump(exclude=scoring_only)
    return header.target.model_dump() | options | {"--tag or --case": header.selection}
