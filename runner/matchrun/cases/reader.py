"""Reading a case file, with every problem reported at once."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from matchrun.cases.case import KEYS, Case
from matchrun.plumbing.errors import InputError, validation_problems
from matchrun.plumbing.files import JsonObject, json_line, read_json, require_version
from matchrun.plumbing.strict_json import TOO_DEEP, nested_too_deep
from matchrun.plumbing.text import likely_meant, normalise, shorten, some_of

T = TypeVar("T")

_FILLER_WORDS = {"application", "case", "commit", "hash", "id", "sha", "should"}
# Stored files hold notes such as "craft", "labeled_by", "wrong" and "repository", and must open.
_MISSPELLABLE = [key for key in KEYS if key not in ("draft", "labelled_by")]
_SHORTENABLE = [k for k in _MISSPELLABLE if k not in ("wrong_commit_hashes", "repository_ids")]


def typos(entry: JsonObject) -> Iterator[str]:
    for key in entry:
        if key not in KEYS:
            misspelt, shortened = _lookalikes(key)
            # Beside the real key, a short form such as "title" is a note.
            meant = misspelt or (shortened not in entry and shortened)
            if meant and (meant != "repository_ids" or _holds_only_numbers(entry[key])):
                yield f"{key}: unknown key; did you mean {meant}?"


def _holds_only_numbers(value: object) -> bool:
    """`"repositories": ["team/app"]` is a note."""
    return all(str(item).isdigit() for item in (value if isinstance(value, list) else [value]))


@lru_cache(maxsize=1024)
def _lookalikes(key: str) -> tuple[str | None, str | None]:
    """The known key that `key` misspells, and the one it shortens, as `expected_commits` does."""
    words = _telling_words(key)
    shortened = next(
        (known for known in _SHORTENABLE if words and _telling_words(known) == words), None
    )
    return likely_meant(key, _MISSPELLABLE), shortened


def _telling_words(key: str) -> set[str]:
    words = (word.lower() for word in re.findall(r"[A-Z]?[^\WA-Z_]+", key))
    return {re.sub(r"(?<=h)es$|s$", "", word) for word in words} - _FILLER_WORDS


def clashes(cases: Sequence[Case]) -> list[str]:
    return [problem for _, problem in clashing(cases)]


def clashing(cases: Sequence[Case]) -> Iterator[tuple[list[Case], str]]:
    """Each group of cases that cannot stand in one file, and why."""
    for group in sharing(cases, lambda case: case.case_id):
        yield group, f"case {group[0].case_id!r}: case_id: used by {len(group)} cases"
    for group in sharing(cases, lambda case: case.application_id):
        if (shared := group[0].application_id) is not None:
            yield group, f"cases {_ids(group)}: application_id: {shared} is repeated"
    if any(case.application_id is None for case in cases):
        for group in sharing(cases, lambda case: normalise(case.application_title)):
            if any(case.application_id is None for case in group):
                problem = "repeated, so each of them needs its own application_id"
                yield group, f"cases {_ids(group)}: application_title: {problem}"
    for group in sharing([c for c in cases if c.meeting_group], lambda case: case.meeting_group):
        if len({case.repository_ids for case in group}) > 1:
            problem = "must be the same in one meeting_group"
            yield group, f"cases {_ids(group)}: repository_ids: {problem}"


def sharing(items: Sequence[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The groups of two or more that have one key."""
    if len(set(map(key, items))) == len(items):
        return []
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return [group for group in groups.values() if len(group) > 1]


def _ids(cases: Sequence[Case]) -> str:
    return some_of(repr(case.case_id) for case in cases)


FORMAT_VERSION = 1
MAX_CASES = 200_000
MAX_CASE_CHARACTERS = 100_000
DEFAULT_CASE_FILES = (
    Path("tests/fixtures/commit_matching_golden_cases.json"),
    Path("cases/golden.json"),
)

_CASE = TypeAdapter(Case)
_KNOWN = frozenset(KEYS)


def read_cases(path: str | Path) -> list[Case]:
    """The cases of a case file, in its order.

    Raises `InputError` with every problem of the file, each under its case and key.
    """
    return read_document(Path(path))[1]


def read_document(path: Path) -> tuple[Any, list[Case]]:
    """The file's JSON, and its cases."""
    problems = []

    def note_repeated_key(holder: JsonObject, key: str) -> None:
        where = f"case {holder['case_id']!r}: " if "case_id" in holder else ""
        problems.append(f"{where}{key}: the key is repeated")

    document = read_json(path, note_repeated_key)
    return document, cases_of(document, path, problems)


def cases_of(document: Any, path: Path, known_problems: Sequence[str] = ()) -> list[Case]:
    cases, problems = [], list(known_problems)
    for number, entry in enumerate(case_entries(document, path), start=1):
        case, found = read_case(entry)
        if found:
            has_id = isinstance(entry, dict) and entry.get("case_id")
            name = shorten(repr(entry["case_id"]), 200) if has_id else f"number {number}"
            problems += [f"case {name}: {problem}" for problem in found]
        if case:
            cases.append(case)
    problems += clashes(cases)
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


def parse_case(entry: JsonObject, known: frozenset[str] = _KNOWN) -> Case:
    """Validate one case. Its keys outside `known` are kept as notes."""
    if not known.issuperset(entry):
        notes = {key: value for key, value in entry.items() if key not in known}
        entry = {key: entry[key] for key in entry.keys() & known} | {"notes": notes}
    case: Case = _CASE.validator.validate_python(entry)  # Past the adapter's slow wrapper.
    return case


def read_case(entry: object) -> tuple[Case | None, list[str]]:
    """One entry of a case file: its case, unless that cannot be built, and its problems."""
    if not isinstance(entry, dict):
        return None, ["must be an object"]
    problems: list[str] = []
    if not _KNOWN.issuperset(entry):
        if "repository_id" in entry and "repository_ids" in entry:
            return None, ["repository_id: give it or repository_ids, not both"]
        entry = {("repository_ids" if k == "repository_id" else k): v for k, v in entry.items()}
        problems += typos(entry)
    try:
        case = parse_case(entry)
    except ValidationError as error:
        return None, problems + validation_problems(error)
    if case.notes and nested_too_deep(case.notes):
        problems.append(TOO_DEEP)
    elif (size := _characters(case)) > MAX_CASE_CHARACTERS:
        problems.append(f"{size:,} characters is over the limit of {MAX_CASE_CHARACTERS:,}")
    return case, problems


def _characters(case: Case) -> int:
    """Of all but the hashes."""
    texts = (case.case_id, case.application_title, *case.application_reasons, *case.tags)
    nested = json_line([case.timeline, case.notes]).decode() if case.timeline or case.notes else ""
    return sum(map(len, texts)) + len(nested)
