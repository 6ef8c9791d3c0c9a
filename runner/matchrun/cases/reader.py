"""Reading a case file, with every problem reported at once."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from matchrun.cases.case import HALF_A_PAIR, KEYS, Case
from matchrun.errors import InputError, validation_problems
from matchrun.files import TOO_DEEP, JsonObject, nested_too_deep, read_json, require_version
from matchrun.hashes import HASH_PATTERN
from matchrun.text import likely_meant, normalise, some_of

FORMAT_VERSION = 1
MAX_CASES = 200_000

_CASE = TypeAdapter(Case)
_KNOWN = frozenset(KEYS)
_FILLER_WORDS = {"application", "case", "commit", "hash", "id", "sha", "should"}
_PLAIN_WORDS = {
    f"String should match pattern '{HASH_PATTERN}'": "must be one hash of 7 to 64 hex digits",
    "String should match pattern '\\S'": "must not be blank",
    "Input should be a valid tuple": "must be a list",
    "Input should be a valid string, unable to parse raw data as a unicode string": HALF_A_PAIR,
    "Input should be a valid string": "must be text, in quotes",
    "Field required": "required",
}


def read_cases(path: Path) -> list[Case]:
    problems: list[str] = []

    def note_repeated_key(holder: JsonObject, key: str) -> None:
        where = f"case {holder['case_id']!r}: " if "case_id" in holder else ""
        problems.append(f"{where}{key}: the key is repeated")

    entries = case_entries(read_json(path, note_repeated_key), path)
    cases = []
    for number, entry in enumerate(entries, start=1):
        case, found = _read_entry(entry)
        if found:
            has_id = isinstance(entry, dict) and entry.get("case_id")
            name = repr(entry["case_id"]) if has_id else f"number {number}"
            problems += [f"case {name}: {problem}" for problem in found]
        if case:
            cases.append(case)
    problems += _clashes(cases)
    if problems:
        raise InputError.listing(path, problems)
    return cases


def case_entries(document: Any, path: Path) -> list[Any]:
    """The list of cases in a parsed case file, wrapped or bare."""
    if isinstance(document, dict):
        version = document.get("version", FORMAT_VERSION)
        require_version(path, version, FORMAT_VERSION)
        if version not in (FORMAT_VERSION, "1", "1.0", None):
            raise InputError(f"{path}: version: must be {FORMAT_VERSION}, not {version!r}")
        if "cases" not in document:
            raise InputError(f'{path}: no cases: it has no "cases" key, only {some_of(document)}')
        document = document["cases"]
    if not document:
        raise InputError(f"{path}: no cases")
    if not isinstance(document, list):
        raise InputError(f"{path}: cases: must be a list")
    if len(document) > MAX_CASES:
        raise InputError(f"{path}: {len(document):,} cases is over the limit of {MAX_CASES:,}")
    return document


def parse_case(entry: JsonObject) -> Case:
    """Validate one case, and keep its unknown keys as notes."""
    if not _KNOWN.issuperset(entry):
        entry = entry | {"notes": {key: entry[key] for key in entry if key not in _KNOWN}}
    case: Case = _CASE.validator.validate_python(entry)  # Past the adapter's slow wrapper.
    return case


def _read_entry(entry: object) -> tuple[Case | None, list[str]]:
    if not isinstance(entry, dict):
        return None, ["must be an object"]
    problems = [] if _KNOWN.issuperset(entry) else list(_typos(entry))
    try:
        case = parse_case(entry)
    except ValidationError as error:
        return None, problems + [_in_plain_words(line) for line in validation_problems(error)]
    if case.notes and nested_too_deep(case.notes):
        problems.append(TOO_DEEP)
    return case, problems


def _in_plain_words(problem: str) -> str:
    key, _, message = problem.partition(": ")
    return f"{key}: {_PLAIN_WORDS[message]}" if message in _PLAIN_WORDS else problem


def _typos(entry: JsonObject) -> Iterator[str]:
    for key in entry:
        if key not in _KNOWN:
            misspelt, shortened = _lookalikes(key)
            # Beside the real key, a short form such as "title" is a note.
            if meant := misspelt or (shortened not in entry and shortened):
                yield f"{key}: unknown key; did you mean {meant}?"


@lru_cache(maxsize=1024)
def _lookalikes(key: str) -> tuple[str | None, str | None]:
    """The known key that `key` misspells, and the one it shortens, as `expected_commits` does."""
    words = _telling_words(key)
    shortened = next((known for known in KEYS if words and _telling_words(known) == words), None)
    return likely_meant(key, KEYS), shortened


def _telling_words(key: str) -> set[str]:
    words = (word.lower() for word in re.findall(r"[A-Z]?[^\WA-Z_]+", key))
    return {re.sub(r"(?<=h)es$|s$", "", word) for word in words} - _FILLER_WORDS


def _clashes(cases: Sequence[Case]) -> Iterator[str]:
    for group in _sharing(cases, lambda case: case.case_id):
        yield f"case {group[0].case_id!r}: case_id: used by {len(group)} cases"
    for group in _sharing(cases, lambda case: case.application_id):
        if group[0].application_id is not None:
            yield f"cases {_ids(group)}: application_id: {group[0].application_id} is repeated"
    if any(case.application_id is None for case in cases):
        for group in _sharing(cases, lambda case: normalise(case.application_title)):
            if any(case.application_id is None for case in group):
                yield (
                    f"cases {_ids(group)}: application_title: repeated, "
                    "so each of them needs its own application_id"
                )


def _sharing(cases: Sequence[Case], key: Callable[[Case], Hashable]) -> list[list[Case]]:
    if len(set(map(key, cases))) == len(cases):
        return []
    groups = defaultdict(list)
    for case in cases:
        groups[key(case)].append(case)
    return [group for group in groups.values() if len(group) > 1]


def _ids(cases: Sequence[Case]) -> str:
    return some_of(repr(case.case_id) for case in cases)
