"""The baseline: the answers that a person accepted. docs/formats.md describes its file."""

import json
import re
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, ValidationError

from matchrun.answers import Answer, Recommendation, Shape
from matchrun.cases.case import LABEL_KEYS, QUARANTINE, Case, Role
from matchrun.cases.reader import parse_case
from matchrun.plumbing.errors import InputError, validation_problems
from matchrun.plumbing.files import read_bytes, read_json, require_version, write_text
from matchrun.runs import WITH_DEFAULTS, GateOptions, Record, Run
from matchrun.scoring.outcomes import Outcome


class Reason(Record):
    """Why a person accepted a run."""

    run: str
    reason: str


class Form(Record):
    """What a baseline keeps of a `Shape`."""

    application: tuple[str, ...]
    recommendations: tuple[str, ...] = ()
    asked_repositories: tuple[int, ...] = ()
    repositories: tuple[int, ...] = ()


@lru_cache(maxsize=1024)
def _form_of(shape: Shape, asked: tuple[int, ...]) -> Form:
    return Form(
        application=tuple(sorted(shape.application)),
        recommendations=tuple(sorted(shape.in_every)),
        asked_repositories=asked if shape.in_some else (),
        repositories=tuple(sorted(shape.repository_ids)),
    )


@lru_cache(maxsize=1024)
def _shape_of(form: Form) -> Shape:
    filled = frozenset(form.recommendations)
    return Shape(frozenset(form.application), filled, filled, frozenset(form.repositories))


class Accepted(Record):
    """One case's accepted answer. It holds all that the gate knows of the case.

    Format 1 knew only that the case passed, and format 2 nothing after `commits`.
    """

    passed: bool
    title: str | None = None
    application_id: int | None = None
    quarantined: bool = False
    question: str | None = None
    """A digest, by which a renamed case is followed and an edited one is noticed."""
    labels: dict[Role, tuple[str, ...]] = Field(default_factory=dict)
    commits: tuple[tuple[str, int | float | None, str], ...] | None = None
    """The hash, confidence and subject of the first K."""
    meeting: str | None = None
    summaries: tuple[str, str] | None = None
    crash: int = 0
    reasons: tuple[Reason, ...] = ()
    form: Form | None = None
    """It comes last, so that an entry always ends in the same lines, which git needs to merge."""

    @classmethod
    def of(cls, outcome: Outcome, run: Run) -> "Accepted":
        case, question, answer = outcome.case, outcome.case.question(), outcome.answer
        shape = answer.shape
        labels = {role: sorted(getattr(case, key)) for role, key in LABEL_KEYS.items()}
        return cls(
            passed=outcome.passed,
            title=question.title,
            application_id=case.application_id,
            quarantined=case.quarantined,
            question=question.digest(),
            labels={role: tuple(hashes) for role, hashes in labels.items() if hashes},
            commits=tuple((r.commit_hash, r.confidence, r.subject) for r in outcome.top),
            meeting=answer.meeting,
            summaries=answer.summaries,
            crash=answer.crash,
            form=_form_of(shape, tuple(run.repositories_of(case))) if shape else None,
        )

    def as_answers(self) -> list[Answer]:
        if self.commits is None:
            return []
        listed = tuple(Recommendation(*commit) for commit in self.commits)
        shape = _shape_of(self.form) if self.form else None
        answer = Answer(
            listed, meeting=self.meeting, summaries=self.summaries, crash=self.crash, shape=shape
        )
        return [answer]

    def as_case(self, case_id: str) -> Case:
        """With the labels of the day on which it was accepted."""
        labels = {key: self.labels.get(role, ()) for role, key in LABEL_KEYS.items()}
        rest = {
            "case_id": case_id,
            "application_title": self.title or case_id,
            "application_id": self.application_id,
            "should_match": Role.EXPECTED in self.labels,
            "repository_ids": self.form.asked_repositories if self.form else (),
            "tags": [QUARANTINE] if self.quarantined else [],
        }
        return parse_case(labels | rest)


class OptionChange(NamedTuple):
    name: str
    old: object
    new: object

    def __str__(self) -> str:
        old, new = (
            "on" if v is True else "off" if v is False or v is None else v for v in self[1:]
        )
        return f"--{self.name.replace('_', '-')} {old} → {new}"


class Baseline(Record):
    """It names no target, so it can judge a matcher anywhere."""

    options: Annotated[GateOptions, WITH_DEFAULTS]
    meta: dict[str, str] = Field(default_factory=dict)
    reasons: tuple[Reason, ...] = ()
    """For the whole file. Those for single cases are in their entries."""
    cases: dict[str, Accepted]
    path: Annotated[Path, Field(exclude=True)] = Path()
    """Where it was read from."""

    @property
    def entries(self) -> dict[str, Accepted]:
        """Without those that only keep the reason for a deletion."""
        return {id_: a for id_, a in self.cases.items() if a.passed or a.commits is not None}

    @property
    def guarded_count(self) -> int:
        return sum(case.passed and not case.quarantined for case in self.cases.values())

    def option_changes(self, options: GateOptions) -> list[OptionChange]:
        changes = (OptionChange(name, old, options.get(name)) for name, old in self.options.items())
        return [change for change in changes if change.old != change.new]

    @cached_property
    def side(self) -> Run:
        held = self.entries
        return Run(
            name="the baseline",
            path=self.path,
            cases=[accepted.as_case(case_id) for case_id, accepted in held.items()],
            answers={case_id: accepted.as_answers() for case_id, accepted in held.items()},
            meta=self.meta,
            top_k=self.options["top_k"],
            repeat=self.options["repeat"],
            corpus=self.options["corpus"],
            digests={case_id: accepted.question or "unknown" for case_id, accepted in held.items()},
        )


FORMAT_VERSION = 3
FORMAT_KEY = "matchrun_baseline"
_CONFLICT = re.compile(rb"^<{7}[ \r\n]", re.MULTILINE)


class _Format1(Record):
    matchrun_baseline: Literal[1]
    options: Annotated[GateOptions, WITH_DEFAULTS]
    passing: tuple[str, ...]


def is_baseline(path: Path) -> bool:
    """By its first key, in any encoding."""
    with path.open("rb") as file:
        return FORMAT_KEY.encode() in file.read(256).replace(b"\0", b"")


def read_baseline(path: Path) -> Baseline | None:
    """None when there is no such file. A damaged one is refused."""
    if not path.exists():
        return None
    try:
        document = read_json(path)
    except InputError as error:
        if _CONFLICT.search(read_bytes(path)):
            raise InputError(
                f"{path} holds git's conflict markers; take either side of each conflict, "
                "then run the gate and accept those cases again"
            ) from None
        raise InputError(f"damaged baseline: {error}. Restore it from version control") from None
    version = document.get(FORMAT_KEY) if isinstance(document, dict) else None
    require_version(path, version, FORMAT_VERSION)
    if version is None:
        raise InputError(f'damaged baseline: {path}: it has no "{FORMAT_KEY}"; is it another file?')
    try:
        if version == 1:
            old = _Format1.model_validate(document)
            cases = dict.fromkeys(old.passing, Accepted(passed=True))
            return Baseline(options=old.options, cases=cases, path=path)
        baseline = Baseline.model_validate(document | {"path": path})
        _ = baseline.side  # Validates the labels now, before any call is paid for.
    except ValidationError as error:
        raise InputError.listing(f"damaged baseline: {path}", validation_problems(error)) from None
    return baseline


def write_baseline(path: Path, baseline: Baseline) -> None:
    """Sorted, and with one commit to a line, so that a git diff shows what was accepted."""
    fields = baseline.model_dump(mode="json", exclude_defaults=True)
    document = {FORMAT_KEY: FORMAT_VERSION, **fields, "options": baseline.options}
    document["cases"] = dict(sorted(fields["cases"].items()))
    write_text(path, _indented(document, "") + "\n")


def _indented(value: Any, margin: str) -> str:
    inner = margin + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{_indented(k, inner)}: {_indented(v, inner)}" for k, v in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{margin}}}"
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return "[\n" + ",\n".join(inner + _indented(item, inner) for item in value) + f"\n{margin}]"
    return json.dumps(value, ensure_ascii=False)
