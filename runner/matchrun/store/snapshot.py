"""A stored run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matchrun.answers import Answer
from matchrun.cases.case import Case
from matchrun.matchers.whylog.building import with_required_keys
from matchrun.matchers.whylog.responses import MatchResponse
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.strict_json import parse_json
from matchrun.store.recording import Recording
from matchrun.store.schema import Closing, Header


@dataclass(frozen=True)
class Entry:
    """A snapshot's first and last lines: enough to list it and to choose among runs."""

    path: Path
    header: Header
    closing: Closing | None
    """None while the run is unfinished."""

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def complete(self) -> bool:
        return self.closing is not None and self.closing.complete


@dataclass(frozen=True, kw_only=True)
class Snapshot(Recording):
    """Memory holds only what is scored. The whole responses are read back when needed."""

    header: Header = field()

    @classmethod
    def of(
        cls,
        path: Path,
        header: Header,
        cases: Sequence[Case],
        answers: Mapping[tuple[int, int], Answer],
    ) -> "Snapshot":
        """`answers` has one for each position and repeat."""
        repeats = range(1, header.options.repeat + 1)
        return cls(
            path=path,
            header=header,
            cases=cases,
            answers={
                case.case_id: [answers[position, repeat] for repeat in repeats]
                for position, case in enumerate(cases)
            },
            repository_ids=header.target.repository_ids,
            filters=(header.selection,) if header.selection else (),
        )

    def applications(self, answers: Iterable[Answer]) -> Iterator[JsonObject]:
        for answer, response in self._responses(answers):
            application = response.raw[answer.application or 0]
            if self.header.target.url is None:
                commits = application["recommended_commits"]
                application["recommended_commits"] = list(map(with_required_keys, commits))
            yield application

    def notice(self) -> str | None:
        answered = (a for repeats in self.answers.values() for a in repeats if a.error is None)
        return next((response.notice for _, response in self._responses(answered)), None)

    def _responses(self, answers: Iterable[Answer]) -> Iterator[tuple[Answer, MatchResponse]]:
        with self.path.open("rb") as file:
            for answer in answers:
                file.seek(answer.offset)
                yield answer, MatchResponse(parse_line(file.readline())["response"])


def parse_line(line: bytes) -> Any:
    """Format 1 stored a response as it came, so there the last of two equal keys counts."""
    return parse_json(line, on_repeated_key=lambda _holder, _key: None)
