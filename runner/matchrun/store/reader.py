"""Reading snapshots line by line."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from msgspec import structs
from pydantic import ValidationError

from matchrun.answers import Answer
from matchrun.cases.case import Case
from matchrun.cases.reader import parse_case
from matchrun.matchers.whylog.responses import MatchResponse, ResponseError
from matchrun.plumbing.errors import InputError, NoVerdictError, validation_problems
from matchrun.plumbing.files import MEGABYTE, JsonObject, cannot_read, json_line, require_version
from matchrun.plumbing.strict_json import NotJsonError, parse_json
from matchrun.plumbing.text import printable, shorten
from matchrun.runs import Header, Run
from matchrun.store.schema import FORMAT_KEY, FORMAT_VERSION, AnswerLine, Closing, Snapshot

MAX_LINE_BYTES = 64 * MEGABYTE

_FORMAT_1_KEYS = frozenset(
    {
        "case_id",
        "application_title",
        "application_reasons",
        "application_id",
        "expected_commit_hashes",
        "accepted_commit_hashes",
        "distractor_commit_hashes",
        "should_match",
        "tags",
        "timeline",
    }
)
"""Any other key was a note in format 1, even one that means something today."""


def is_snapshot(path: Path) -> bool:
    """A pipe is never taken for one, since a look at its start would consume it."""
    if not path.is_file():
        return False
    with _opened(path) as file:
        return path.suffix == ".jsonl" or FORMAT_KEY.encode() in file.read(64)


def read_snapshot(path: Path) -> Snapshot:
    with _opened(path) as file:
        with _damage_at(path, "line 1"):
            fields = parse_line(_bounded(file.readline(MAX_LINE_BYTES + 1)))
            require_version(path, fields[FORMAT_KEY], FORMAT_VERSION)
            header = Header.model_validate(fields)
        with _damage_at(path, "the last line"):
            fields = _parse_unless_torn(_last_line(file))
            if fields is None or "position" in fields:
                return Snapshot(path, header, None)
            if header.matchrun_snapshot == 1:
                fields = _with_divisors(fields)
            return Snapshot(path, header, Closing.model_validate(fields))


def read_run(path: Path, known_cases: Sequence[Case] = ()) -> Run:
    """A finished snapshot. Cases equal to `known_cases` share their memory."""
    entry = read_snapshot(path)
    if entry.closing is None:
        raise NoVerdictError(
            f"{path}: the run is unfinished, so it has no verdict; `run --resume` finishes it"
        )
    header = entry.header
    known = {case.case_id: case for case in known_cases}
    cases: dict[int, Case] = {}
    answers: dict[tuple[int, int], Answer] = {}
    for line, case, answer in read_answers(entry):
        if answers.setdefault((line.position, line.repeat), answer) is not answer:
            raise InputError(f"{path}: damaged snapshot: {case.case_id!r} is answered twice")
        cases[line.position] = known[case.case_id] if known.get(case.case_id) == case else case

    positions, repeats = range(header.case_count), range(1, header.options["repeat"] + 1)
    due = header.case_count * header.options["repeat"]
    if len(answers) != due or any((p, r) not in answers for p in positions for r in repeats):
        raise InputError(f"{path}: damaged snapshot: it holds {len(answers)} of {due} answers")
    return Run.of(path, header, [cases[position] for position in positions], answers)


def read_answers(
    run: Snapshot, case_id: str | None = None
) -> Iterator[tuple[AnswerLine, Case, Answer]]:
    """Every whole answer line, or those of one case, whether the run finished or not."""
    wanted = b"" if case_id is None else json_line(case_id)
    keys = [_FORMAT_1_KEYS] if run.header.matchrun_snapshot == 1 else []
    with _opened(run.path) as file:
        end = len(file.readline())
        for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 2):
            offset, end = end, end + len(text)
            try:
                fields = _parse_unless_torn(text) if wanted in _bounded(text) else None
                if fields is None or "finished_at" in fields:
                    continue
                line = msgspec.convert(fields, AnswerLine)
                case, answer = parse_case(line.case, *keys), _answer(line, offset)
            except _DAMAGE as error:
                raise _damaged(run.path, f"line {number}", error) from None
            if case_id in (None, case.case_id):
                yield line, case, answer


def _with_divisors(closing: JsonObject) -> JsonObject:
    """Format 1 did not store them, but they follow from its summary."""
    summary = closing["summary"]
    precision, wrong = summary["precision_at_k"], summary["false_positive_count"]
    divisors = {
        "recall_at_k": summary["match_cases"],
        "precision_at_k": round(wrong / (1 - precision)) if precision < 1 else 1,
        "mean_reciprocal_rank": summary["match_cases"],
        "no_match_accuracy": summary["no_match_cases"],
        "false_positive_count": 0,
        "high_confidence_false_positive_count": 0,
        "distractor_hit_count": 0,
    }
    return closing | {"divisors": divisors}


def _answer(line: AnswerLine, offset: int) -> Answer:
    if line.error is not None:
        answer = Answer(error=line.error)
    elif line.application is None or line.response is None:
        raise ValueError("it holds neither an answer nor an error")
    else:
        try:
            answer = MatchResponse(line.response).answer(line.application)
        except ResponseError as error:  # The release that stored it was less strict.
            answer = Answer(error=printable(shorten(str(error), 400)))
    return structs.replace(
        answer,
        attempts=line.attempts,
        meeting=line.meeting,
        summaries=line.summaries,
        crash=line.crash,
        crowded_out=line.crowded_out,
        latency_ms=line.latency_ms,
        offset=offset,
        carried_from=line.at if line.carried else None,
    )


def parse_line(line: bytes) -> Any:
    """Format 1 stored a response as it came, so there the last of two equal keys counts."""
    return parse_json(line, on_repeated_key=lambda _holder, _key: None)


def _parse_unless_torn(line: bytes) -> Any:
    """None for a blank line, and for the unterminated one that a killed run leaves."""
    try:
        return parse_line(line)
    except NotJsonError:
        if line.endswith(b"\n") and line.strip():
            raise
        return None


def _last_line(file: BinaryIO) -> bytes:
    """Of what follows the file's position."""
    start, end = file.tell(), file.seek(0, os.SEEK_END)
    size = 4096
    while True:
        position = file.seek(max(start, end - size))
        tail = file.read(end - position)
        line_start = tail.rstrip().rfind(b"\n") + 1
        if line_start or position == start or size > MAX_LINE_BYTES:
            return _bounded(tail[line_start:])
        size = min(size * 8, MAX_LINE_BYTES + 1)


def _bounded(line: bytes) -> bytes:
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"it is longer than the limit of {MAX_LINE_BYTES // MEGABYTE} MB")
    return line


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise cannot_read(path, error) from None
    with file:
        yield file


_DAMAGE = (ValueError, LookupError, TypeError, msgspec.ValidationError)


@contextmanager
def _damage_at(path: Path, place: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise _damaged(path, place, error) from None


def _damaged(path: Path, place: str, error: Exception) -> InputError:
    if isinstance(error, ValidationError):
        cause = validation_problems(error)[0]
    elif isinstance(error, NotJsonError):
        cause = "not JSON"
    else:
        cause = (
            "not a line of a snapshot" if isinstance(error, LookupError | TypeError) else str(error)
        )
    return InputError(f"{path}: damaged snapshot at {place}: {cause}")
