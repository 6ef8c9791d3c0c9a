"""A run: cases with their answers, and how they were asked."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    model_validator,
)

from matchrun.answers import Answer
from matchrun.cases.case import Case
from matchrun.cases.selection import Selection, StoredSelection
from matchrun.options import Scoring
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import defaults, only

Answers = Mapping[str, Sequence[Answer]]
"""By case id, with one answer for each repeat. A case of which only the pass is known has none."""


def now() -> datetime:
    return datetime.now(UTC)


class Record(BaseModel):
    """A part of a stored file."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class BuiltIn(Record):
    """What it takes to build the built-in matcher again."""

    tip: str | None = None
    """The newest commit that it indexed. None for the sample."""
    helper: bool = False


class Target(Record):
    """The matcher that a run asked. One of `url`, `started`, `matcher` and `function` is set."""

    name: str
    """The target's folder under `results/`."""
    url: str | None = None
    """A service's base URL, without credentials or query."""
    started: str | None = None
    """A digest of the command that started a service. The command itself may hold a secret."""
    repository_ids: tuple[int, ...] = ()
    matcher: str | None = None
    """What the built-in matcher indexed, and how it searched."""
    built_in: BuiltIn | None = None
    function: str | None = None
    """A Python matcher, as `module:function`."""

    @model_validator(mode="before")
    @classmethod
    def _from_0_2(cls, stored: Any) -> Any:
        """That release said only in words what the built-in matcher indexed."""
        words = stored.get("matcher") if isinstance(stored, dict) else None
        if not isinstance(words, str) or "built_in" in stored:
            return stored
        indexed = words.removesuffix(", with the helper")
        tip = None if indexed == "the sample" else indexed.rpartition(" at ")[2]
        return stored | {"built_in": BuiltIn(tip=tip, helper=indexed != words)}

    @classmethod
    def started_by(cls, command: str, repository_ids: tuple[int, ...] = ()) -> "Target":
        digest = hashlib.sha256(ascii(command).encode()).hexdigest()[:8]
        name = derived_name("started", digest, repository_ids)
        return cls(name=name, started=digest, repository_ids=repository_ids)

    @property
    def description(self) -> str:
        if self.started:
            return f"the started service {self.started}"
        return self.url or self.function or f"built-in matcher on {self.matcher}"


def derived_name(readable: str, *identity: object) -> str:
    """A folder name for a target that has none: something to read, and a hash that tells apart."""
    slug = re.sub(r"[^\w.]+", "-", readable).strip("-.")[:60] or "target"
    return f"{slug}-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:8]}"


class GateOptions(Scoring):
    """All that decides whether a case passes. A run and its baseline must agree on these."""

    repeat: Annotated[PositiveInt, Field(default=1)]
    meeting_id: Annotated[str | None, Field(default=None)]
    corpus: Annotated[str | None, Field(default=None)]
    """The digest of the corpus that was asked. None for a live index."""


class RunOptions(GateOptions):
    protocol: str
    headers_digest: Annotated[str | None, Field(default=None)]


WITH_DEFAULTS = AfterValidator(lambda stored: defaults(Scoring) | stored)


class Header(Record):
    """How a run was asked. It is the first line of a snapshot."""

    matchrun_snapshot: Literal[1, 2] = 2
    tool_version: str
    started_at: AwareDatetime
    target: Target
    options: Annotated[RunOptions, WITH_DEFAULTS]
    label: str | None = None
    meta: dict[str, str] = {}
    case_file: str | None = None
    corpus_file: str | None = None
    selection: StoredSelection = Selection()
    case_count: PositiveInt

    @property
    def gate_options(self) -> GateOptions:
        return only(GateOptions, self.options)

    def has_the_case_file_of(self, other: "Header") -> bool:
        """A run that does not name its case file may have had any."""
        return self.case_file == other.case_file or None in (self.case_file, other.case_file)

    def is_like(self, other: "Header") -> bool:
        """Whether both are runs of one routine, and neither is a trial beside the other."""
        ours, theirs = (
            (t.url, t.started, t.function, t.repository_ids) for t in (self.target, other.target)
        )
        same_options = self.gate_options == other.gate_options
        return ours == theirs and same_options and self.has_the_case_file_of(other)


@dataclass(frozen=True, kw_only=True)
class Run:
    """From a snapshot, a saved response or a baseline. Memory holds only what is scored."""

    name: str
    path: Path
    cases: Sequence[Case] = field(repr=False)
    answers: Answers = field(repr=False)
    header: Header | None = None
    """Only a snapshot has one."""
    meta: Mapping[str, str] = field(default_factory=dict)
    top_k: int | None = None
    repeat: int = 1
    corpus: str | None = None
    repository_ids: Sequence[int] = ()
    filters: tuple[Selection, ...] = ()
    digests: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Of the questions, by case id, where the cases are not whole."""

    @classmethod
    def of(
        cls,
        path: Path,
        header: Header,
        cases: Sequence[Case],
        answers: Mapping[tuple[int, int], Answer],
    ) -> "Run":
        """The run of a snapshot. `answers` has one for each position and repeat."""
        repeats = range(1, header.options["repeat"] + 1)
        return cls(
            name=f"{path.stem} ({header.label})" if header.label else path.stem,
            path=path,
            cases=cases,
            answers={
                case.case_id: [answers[position, repeat] for repeat in repeats]
                for position, case in enumerate(cases)
            },
            header=header,
            meta=header.meta,
            top_k=header.options["top_k"],
            repeat=len(repeats),
            corpus=header.options["corpus"],
            repository_ids=header.target.repository_ids,
            filters=(header.selection,) if header.selection else (),
        )

    def require_header(self) -> Header:
        if self.header is None:
            raise InputError(f"{self.path} is no snapshot, so it does not say how it was asked")
        return self.header

    def every_answer(self) -> Iterator[Answer]:
        """Of each repeat of each of `cases`."""
        return (answer for case in self.cases for answer in self.answers[case.case_id])

    def repositories_of(self, case: Case) -> Sequence[int]:
        """Those that were searched for it."""
        return case.repository_ids or self.repository_ids

    def question_digest(self, case: Case) -> str:
        return self.digests.get(case.case_id) or case.question().digest()

    def would_ask(self, cases: Sequence[Case]) -> Sequence[Case]:
        """Those of `cases` that its filters let through."""
        for selection in self.filters:
            cases = selection.keep(cases)
        return cases

    def filtered(self, selection: Selection) -> "Run":
        if not selection:
            return self
        cases = selection.require(self.cases, self.filters)
        return replace(self, cases=cases, filters=(*self.filters, selection))

    def with_cases(self, cases: Sequence[Case]) -> "Run":
        """Under other labels. A recorded answer holds only for the same question."""
        recorded, answers = {case.case_id: case for case in self.cases}, dict(self.answers)
        for case in cases:
            if case.case_id not in recorded:
                answers[case.case_id] = [Answer(error="the run did not ask this case")]
            elif not case.asks_the_same_as(recorded[case.case_id]):
                answers[case.case_id] = [Answer(error="the run asked another title or reasons")]
        return replace(self, cases=list(cases), answers=answers)
