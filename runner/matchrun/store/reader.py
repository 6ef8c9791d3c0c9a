"""Reading snapshots line by line, at any size."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import ValidationError

from matchrun.answers import Answer, read_recommendations
from matchrun.cases.case import Case
from matchrun.cases.reader import parse_case
from matchrun.errors import InputError, NoVerdictError, validation_problems
from matchrun.files import JsonObject, cannot_read, finite_or_null, json_line, require_version
from matchrun.matchers.whylog.responses import MatchResponse, raw_applications
from matchrun.store.recording import Recording
from matchrun.store.schema import FORMAT_KEY, FORMAT_VERSION, AnswerLine, Closing, Header


@dataclass(frozen=True)
class Entry:
    """A snapshot's first and last lines: enough to list it and to choose among runs."""

    path: Path
    header: Header
    closing: Closing | None

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def complete(self) -> bool:
        return self.closing is not None and self.closing.complete


@dataclass
class Snapshot(Recording):
    header: Header

    @classmethod
    def of(
        cls,
        path: Path,
        header: Header,
        cases: list[Case],
        answers: Mapping[tuple[int, int], Answer],
    ) -> "Snapshot":
        """`answers` has one for each position and repeat."""
        repeats = range(1, header.options.repeat + 1)
        by_id = {
            case.case_id: [answers[position, repeat] for repeat in repeats]
            for position, case in enumerate(cases)
        }
        return cls(path, cases, by_id, header.target.repository_ids, header.options.top_k, header)

    @property
    def name(self) -> str:
        return f"{self.path.stem} ({self.header.label})" if self.header.label else self.path.stem

    @property
    def repeat(self) -> int:
        return self.header.options.repeat

    def applications(self, answers: Iterable[Answer]) -> Iterator[JsonObject]:
        with self.path.open("rb") as file:
            for answer in answers:
                file.seek(answer.location)
                line = json.loads(
                    file.readline(), parse_constant=finite_or_null, parse_float=finite_or_null
                )
                yield raw_applications(line["response"])[line["application"]]


def is_snapshot(path: Path) -> bool:
    """A pipe is never taken for one, since a look at its start would consume it."""
    if not path.is_file():
        return False
    with _opened(path) as file:
        return path.suffix == ".jsonl" or FORMAT_KEY.encode() in file.read(64)


def read_entry(path: Path) -> Entry:
    with _opened(path) as file:
        first = file.readline()
        with _damage_at(path, "line 1"):
            fields = json.loads(first)
            require_version(path, fields[FORMAT_KEY], FORMAT_VERSION)
            header = Header.model_validate(fields)
        last = _last_line(file, start=len(first))
    with _damage_at(path, "the last line"):
        fields = _parse_unless_torn(last)
        closed = fields is not None and "position" not in fields
        return Entry(path, header, Closing.model_validate(fields) if closed else None)


def read_snapshot(path: Path, known_cases: Sequence[Case] = ()) -> Snapshot:
    """A finished snapshot. Cases equal to `known_cases` share their memory."""
    entry = read_entry(path)
    if entry.closing is None:
        raise NoVerdictError(
            f"{path}: the run is unfinished, so it has no verdict; `run --resume` finishes it"
        )
    header = entry.header
    known = {case.case_id: case for case in known_cases}
    cases: dict[int, Case] = {}
    answers: dict[tuple[int, int], Answer] = {}
    for line, case, answer in read_answers(path):
        if answers.setdefault((line.position, line.repeat), answer) is not answer:
            raise InputError(f"{path}: damaged snapshot: {case.case_id!r} is answered twice")
        cases[line.position] = known[case.case_id] if known.get(case.case_id) == case else case

    positions, repeats = range(header.case_count), range(1, header.options.repeat + 1)
    due = len(positions) * len(repeats)
    if len(answers) != due or any((p, r) not in answers for p in positions for r in repeats):
        raise InputError(f"{path}: damaged snapshot: it holds {len(answers)} of {due} answers")
    return Snapshot.of(path, header, [cases[position] for position in positions], answers)


def read_answers(
    path: Path, case_id: str | None = None
) -> Iterator[tuple[AnswerLine, Case, Answer]]:
    """Every whole answer line, or those of one case, whether the run finished or not."""
    wanted = b"" if case_id is None else json_line(case_id)
    with _opened(path) as file:
        offset = len(file.readline())
        for number, text in enumerate(file, start=2):
            location, offset = offset, offset + len(text)
            if wanted not in text:
                continue
            try:
                fields = _parse_unless_torn(text)
                if fields is None or "finished_at" in fields:
                    continue
                line = AnswerLine.model_validate(fields)
                case, answer = parse_case(line.case), _answer(line, location)
            except _DAMAGE as error:
                raise _damaged(path, f"line {number}", error) from None
            if case_id in (None, case.case_id):
                yield line, case, answer


def _answer(line: AnswerLine, location: int) -> Answer:
    if line.error is not None:
        return Answer((), line.error, line.attempts, line.latency_ms, location)
    if line.application is None:
        raise ValueError("it holds neither an answer nor an error")
    commits = MatchResponse(line.response).commits(line.application)
    return Answer(read_recommendations(commits), None, line.attempts, line.latency_ms, location)


def _parse_unless_torn(line: bytes) -> Any:
    """None for a blank line, and for the unterminated one that a killed run leaves."""
    try:
        return json.loads(line)
    except ValueError:
        if line.endswith(b"\n") and line.strip():
            raise
        return None


def _last_line(file: BinaryIO, start: int) -> bytes:
    end = file.seek(0, os.SEEK_END)
    size = 4096
    while True:
        position = file.seek(max(start, end - size))
        tail = file.read()
        line_start = tail.rstrip().rfind(b"\n") + 1
        if line_start or position == start:
            return tail[line_start:]
        size *= 8


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise cannot_read(path, error) from None
    with file:
        yield file


_DAMAGE = (ValueError, LookupError, TypeError, RecursionError)


@contextmanager
def _damage_at(path: Path, place: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise _damaged(path, place, error) from None


def _damaged(path: Path, place: str, error: Exception) -> InputError:
    if isinstance(error, ValidationError):
        cause = validation_problems(error)[0]
    elif isinstance(error, json.JSONDecodeError | UnicodeDecodeError):
        cause = "not JSON"
    else:
        cause = str(error) if isinstance(error, ValueError) else "not a line of a snapshot"
    return InputError(f"{path}: damaged snapshot at {place}: {cause}")
