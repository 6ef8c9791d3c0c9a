"""Reading and writing a baseline. docs/formats.md describes the file."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from matchrun.gate.baseline import Accepted, Baseline
from matchrun.plumbing.errors import InputError, validation_problems
from matchrun.plumbing.files import read_json, require_version, write_text
from matchrun.store.schema import GateOptions, Record

FORMAT_VERSION = 2
FORMAT_KEY = "matchrun_baseline"


class _Format1(Record):
    matchrun_baseline: Literal[1]
    options: GateOptions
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
    document = {FORMAT_KEY: FORMAT_VERSION, **fields, "options": baseline.options.model_dump()}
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
