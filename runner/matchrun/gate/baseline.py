"""The baseline: the cases known to pass, and the options they passed under."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from matchrun.errors import InputError, validation_problems
from matchrun.files import pretty_json, read_json, require_version, write_text
from matchrun.scoring.outcomes import Outcome, Rules
from matchrun.store.schema import PassOptions, Record

FORMAT_VERSION = 1
FORMAT_KEY = "matchrun_baseline"


class Baseline(Record):
    matchrun_baseline: Literal[1]
    options: PassOptions
    passing: tuple[str, ...]

    @classmethod
    def of(cls, options: PassOptions, passing: Iterable[str]) -> "Baseline":
        return cls(matchrun_baseline=1, options=options, passing=tuple(sorted(set(passing))))

    def with_passes(self, outcomes: Iterable[Outcome]) -> "Baseline":
        """A quarantined case is not added: deleting it later would change the exit code."""
        passes = [o.case.case_id for o in outcomes if o.passed and not o.case.quarantined]
        return Baseline.of(self.options, [*self.passing, *passes])

    def option_changes(self, options: PassOptions) -> list[str]:
        return [
            f"--{name.replace('_', '-')} {_shown(old)} → {_shown(getattr(options, name))}"
            for name, old in self.options
            if old != getattr(options, name)
        ]


def rules_of(options: PassOptions) -> Rules:
    return Rules(options.top_k, options.confidence_threshold, options.fail_on_false_positive)


def read_baseline(path: Path) -> Baseline | None:
    """None when there is no such file. A damaged one is refused."""
    if not path.exists():
        return None
    try:
        document = read_json(path)
    except InputError as error:
        raise InputError(f"damaged baseline: {error}. Restore it from version control") from None
    if isinstance(document, dict):
        require_version(path, document.get(FORMAT_KEY), FORMAT_VERSION)
    try:
        return Baseline.model_validate(document)
    except ValidationError as error:
        raise InputError.listing(f"damaged baseline: {path}", validation_problems(error)) from None


def write_baseline(path: Path, baseline: Baseline) -> None:
    write_text(path, pretty_json(baseline.model_dump()))


def _shown(value: object) -> str:
    return "on" if value is True else "off" if value is False or value is None else str(value)
