"""Writing a snapshot as answers arrive."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import structs

from matchrun.answers import Answer
from matchrun.cases.case import Case
from matchrun.plumbing.files import cannot_write, json_line, write_atomically
from matchrun.runs import Header, Record, Run, now
from matchrun.store.schema import AnswerLine, Closing


class SnapshotWriter:
    """Appends one whole line per answer, unbuffered, so a kill loses nothing that arrived."""

    def __init__(self, path: Path, header: Header, cases: Sequence[Case]) -> None:
        self.path, self.cases = path, cases
        self._whole_path = path.absolute()  # A Python matcher may change the working folder.
        self._positions = {case.case_id: position for position, case in enumerate(cases)}
        self._answers: dict[tuple[int, int], Answer] = {}
        self._begin(header)

    def _begin(self, header: Header) -> None:
        write_atomically(self._whole_path, [_record_line(header)])
        self.header, self._file = header, self._whole_path.open("ab", buffering=0)
        self._size = self._file.tell()

    def start_over(self, header: Header) -> None:
        """Drops every answer so far."""
        self._answers.clear()
        self._file.close()
        self._begin(header)

    def drop_unless(self, is_sound: Callable[[Case, Answer], bool]) -> None:
        """Rewrites the file without the other answers. Errors stay."""
        kept = []
        with self._whole_path.open("rb") as file:
            for (position, repeat), answer in self._answers.items():
                if answer.error is not None or is_sound(self.cases[position], answer):
                    file.seek(answer.offset)
                    kept.append(((position, repeat), answer, file.readline()))
        self.start_over(self.header)
        for key, answer, line in kept:
            self._answers[key] = structs.replace(answer, offset=self._size)
            self._append(line)

    def __enter__(self) -> "SnapshotWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def progress(self) -> tuple[int, int]:
        """How many answers it has, and how many are due."""
        return len(self._answers), len(self.cases) * self.header.options["repeat"]

    def answer(self, case: Case, repeat: int) -> Answer | None:
        return self._answers.get((self._positions[case.case_id], repeat))

    def unanswered(self) -> Iterator[tuple[Case, int]]:
        """Each case and repeat that has neither an answer nor an error."""
        for repeat in range(1, self.header.options["repeat"] + 1):
            yield from ((case, repeat) for case in self.cases if not self.answer(case, repeat))

    def add(self, case: Case, repeat: int, answer: Answer) -> None:
        position = self._positions[case.case_id]
        line = AnswerLine(
            position=position,
            repeat=repeat,
            at=answer.carried_from or now(),
            carried=answer.carried_from is not None,
            meeting=answer.meeting,
            summaries=answer.summaries,
            attempts=answer.attempts,
            crash=answer.crash,
            crowded_out=answer.crowded_out,
            latency_ms=answer.latency_ms,
            error=answer.error,
            application=answer.application,
            case=case.to_json(),
            response=answer.response,
        )
        stored = structs.replace(answer, response=None, offset=self._size)
        self._append(json_line(line) + b"\n")
        self._answers[position, repeat] = stored

    def run(self) -> Run:
        """What `read_run` will give, once every case has an answer or an error."""
        return Run.of(self.path, self.header, self.cases, self._answers)

    def finish(self, closing: Closing) -> None:
        # The answers reach the disk first, so that a power cut cannot leave a false closing.
        self.sync()
        self._append(_record_line(closing))
        self.sync()

    def sync(self) -> None:
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            raise cannot_write(self.path, error) from None

    def _append(self, line: bytes) -> None:
        self._size += len(line)
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            raise cannot_write(self.path, error) from None


def _record_line(record: Record) -> bytes:
    return json_line(record.model_dump(mode="json")) + b"\n"
