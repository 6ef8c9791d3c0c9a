"""Writing a snapshot as answers arrive."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from matchrun.answers import Answer
from matchrun.cases.case import Case
from matchrun.files import cannot_write, json_line, write_atomically
from matchrun.store.reader import Snapshot
from matchrun.store.schema import Closing, Header, Record, now


class Question(NamedTuple):
    """One asking of one case."""

    position: int
    repeat: int
    case: Case


class Arrival(NamedTuple):
    """An answer, with what only the file keeps of it."""

    answer: Answer
    response: bytes = b"null"
    """JSON on one line."""
    application: int | None = None
    at: str | None = None
    """Set on an answer that an earlier run received."""


class SnapshotWriter:
    """Appends one whole line per answer, unbuffered, so a kill loses nothing that arrived."""

    def __init__(
        self,
        path: Path,
        header: Header,
        cases: list[Case],
        carried: Iterable[tuple[Question, Arrival]] = (),
    ) -> None:
        self._path, self._header, self._cases = path, header, cases
        self._answers: dict[tuple[int, int], Answer] = {}
        self._size = 0
        # In one step: the file may be the unfinished one that `carried` is read from.
        write_atomically(path, self._opening_lines(carried))
        self._file = path.open("ab", buffering=0)

    def __enter__(self) -> "SnapshotWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def unanswered(self) -> list[Question]:
        return [
            Question(position, repeat, case)
            for repeat in range(1, self._header.options.repeat + 1)
            for position, case in enumerate(self._cases)
            if (position, repeat) not in self._answers
        ]

    def add(self, question: Question, arrival: Arrival) -> None:
        self._append(self._answer_line(question, arrival))

    def snapshot(self) -> Snapshot:
        """What `read_snapshot` will give, once every question has an answer or an error."""
        return Snapshot.of(self._path, self._header, self._cases, self._answers)

    def finish(self, closing: Closing) -> None:
        # The answers reach the disk first, so that a power cut cannot leave a false closing.
        self._sync()
        self._append(_record_line(closing))
        self._sync()

    def _opening_lines(self, carried: Iterable[tuple[Question, Arrival]]) -> Iterator[bytes]:
        first = _record_line(self._header)
        self._size = len(first)
        yield first
        for question, arrival in carried:
            yield self._answer_line(question, arrival)

    def _answer_line(self, question: Question, arrival: Arrival) -> bytes:
        answer = arrival.answer
        fields = {
            "position": question.position,
            "repeat": question.repeat,
            "at": arrival.at or now().isoformat(timespec="milliseconds"),
            "attempts": answer.attempts,
            "latency_ms": answer.latency_ms,
            "error": answer.error,
            "application": arrival.application,
            "case": question.case.to_json(),
        }
        line = b'%s,"response":%s}\n' % (json_line(fields)[:-1], arrival.response)
        self._answers[question.position, question.repeat] = answer._replace(location=self._size)
        self._size += len(line)
        return line

    def _append(self, line: bytes) -> None:
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            raise cannot_write(self._path, error) from None

    def _sync(self) -> None:
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            raise cannot_write(self._path, error) from None


def _record_line(record: Record) -> bytes:
    return json_line(record.model_dump(mode="json")) + b"\n"
