"""The baseline: the answers that a person accepted. docs/formats.md describes its file."""

import json
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, ValidationError

from matchrun.answers import Answer, Recommendation
from matchrun.cases.case import LABEL_KEYS, QUARANTINE, Case, Role
from matchrun.cases.reader import parse_case
from matchrun.plumbing.errors import InputError, validation_problems
from matchrun.plumbing.files import read_json, require_version, write_text
from matchrun.runs import WITH_DEFAULTS, GateOptions, Record, Run
from matchrun.scoring.outcomes import Outcome


class Accepted(Record):
    """One case's accepted answer. A baseline of format 1 knows only that the case passed."""

    passed: bool
    title: str | None = None
    application_id: int | None = None
    quarantined: bool = False
    question: str | None = None
    """A digest, by which a renamed case is followed and an edited one is noticed."""
    labels: dict[Role, tuple[str, ...]] = Field(default_factory=dict)
    commits: tuple[tuple[str, int | float | None, str], ...] | None = None
    """The hash, confidence and subject of the first K."""

    @classmethod
    def of(cls, outcome: Outcome) -> "Accepted":
        case, question = outcome.case, outcome.case.question()
        labels = {role: sorted(getattr(case, key)) for role, key in LABEL_KEYS.items()}
        return cls(
            passed=outcome.passed,
            title=question.title,
            application_id=case.application_id,
            quarantined=case.quarantined,
            question=question.digest(),
            labels={role: tuple(hashes) for role, hashes in labels.items() if hashes},
            commits=tuple((r.commit_hash, r.confidence, r.subject) for r in outcome.top),
        )

    def as_case(self, case_id: str) -> Case:
        """With the labels of the day on which it was accepted."""
        labels = {key: self.labels.get(role, ()) for role, key in LABEL_KEYS.items()}
        rest = {
            "case_id": case_id,
            "application_title": self.title,
            "application_id": self.application_id,
            "should_match": Role.EXPECTED in self.labels,
            "tags": [QUARANTINE] if self.quarantined else [],
        }
        return parse_case(labels | rest)


class Reason(Record):
    """Why a person accepted a run."""

    run: str
    reason: str


class OptionChange(NamedTuple):
    name: str
    old: object
    new: object


class Baseline(Record):
    """It names no target, so it can judge a matcher anywhere."""

    matchrun_baseline: Literal[2] = 2
    options: Annotated[GateOptions, WITH_DEFAULTS]
    meta: dict[str, str] = Field(default_factory=dict)
    reasons: tuple[Reason, ...] = ()
    newcomers: tuple[str, ...] = ()
    """Commits that came in when only some cases were accepted, and are still new to the rest."""
    cases: dict[str, Accepted]

    @property
    def guarded_count(self) -> int:
        return sum(case.passed and not case.quarantined for case in self.cases.values())

    @property
    def commits(self) -> set[str]:
        return {commit for case in self.cases.values() for commit, _, _ in case.commits or ()}

    def option_changes(self, options: GateOptions) -> list[OptionChange]:
        changes = (OptionChange(name, old, options.get(name)) for name, old in self.options.items())
        return [change for change in changes if change.old != change.new]

    @cached_property
    def side(self) -> Run:
        answers = {
            case_id: [Answer(tuple(Recommendation(*commit) for commit in accepted.commits))]
            for case_id, accepted in self.cases.items()
            if accepted.commits is not None
        }
        passing = {case_id for case_id, accepted in self.cases.items() if accepted.passed}
        return Run(
            name="the baseline",
            path=Path(),
            cases=[self.cases[case_id].as_case(case_id) for case_id in answers],
            answers=answers,
            meta=self.meta,
            top_k=self.options["top_k"],
            repeat=self.options["repeat"],
            digests={case_id: self.cases[case_id].question or "" for case_id in answers},
            bare_passes=passing - answers.keys(),
            newcomers=self.newcomers,
        )


FORMAT_VERSION = 2
FORMAT_KEY = "matchrun_baseline"


class _Format1(Record):
    matchrun_baseline: Literal[1]
    options: Annotated[GateOptions, WITH_DEFAULTS]
    passing: tuple[str, ...]


def read_baseline(path: Path) -> Baseline | None:
    """None when there is no such file. A damaged one is refused."""
    if not path.exists():
        return None
    try:
        document = read_json(path)
    except InputError as error:
        raise InputError(f"damaged baseline: {error}. Restore it from version control") from None
    version = document.get(FORMAT_KEY) if isinstance(document, dict) else None
    require_version(path, version, FORMAT_VERSION)
    if version is None:
        raise InputError(f'damaged baseline: {path}: it has no "{FORMAT_KEY}"; is it another file?')
    try:
        if version == 1:
            old = _Format1.model_validate(document)
            cases = dict.fromkeys(old.passing, Accepted(passed=True))
            return Baseline(options=old.options, cases=cases)
        baseline = Baseline.model_validate(document)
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
