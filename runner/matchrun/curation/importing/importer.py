"""Telling what kind of file is imported, and checking a source's entries as cases."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from matchrun.cases.case import KEYS
from matchrun.cases.meetings import refused_items, skipped_items
from matchrun.cases.reader import clashing, read_case, read_cases
from matchrun.curation.checkouts import Checkout
from matchrun.curation.importing.meeting import read_meeting
from matchrun.curation.importing.sheet import read_sheet
from matchrun.curation.importing.source import Entry, Offer, Source
from matchrun.curation.importing.speakers import without_speakers
from matchrun.curation.merging import spare_ids
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import read_bytes
from matchrun.plumbing.strict_json import TOO_DEEP, JsonError, nested_too_deep, parse_json
from matchrun.plumbing.text import some_of

_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"')


def read_source(
    path: Path, checkouts: Sequence[Checkout], encoding: str | None, sheet: str | None
) -> Source:
    """A spreadsheet, a meeting analysis or a case file. Raises `InputError` if it is none."""
    raw = read_bytes(path)
    if path.suffix.lower() != ".json" and not _JSON_START.match(raw):
        return read_sheet(raw, str(path), checkouts, encoding, sheet)
    try:
        if nested_too_deep(content := parse_json(raw)):
            raise JsonError(TOO_DEEP)
    except JsonError as error:
        raise InputError(f"{path}: {error}") from None
    if not _is_a_case_file(content):
        return without_speakers(read_meeting(content, path), content)
    entries = [
        Entry(f"case {case.case_id!r}", case.to_json(), [*KEYS, *(case.notes or ())])
        for case in read_cases(path)
    ]
    return Source(str(path), entries, [], [])


def _is_a_case_file(content: Any) -> bool:
    if isinstance(content, list):
        return any(isinstance(item, dict) and "case_id" in item for item in content)
    return isinstance(content, dict) and "cases" in content


def check_entries(source: Source) -> tuple[list[Offer], Source]:
    """The entries that are cases, and the source with what is wrong in the others."""
    offers, places = [], {}
    notices, problems = list(source.notices), list(source.problems)
    for place, values, keys, singly, with_speakers in source.entries:
        case, found = read_case(values)
        if case and not (found := [*found, *refused_items(case)]):
            as_read = with_speakers and read_case(with_speakers)[0]
            offers.append(Offer(case, keys, singly, as_read or case))
            places[case.case_id] = place
            notices += [f"{place}: {line}" for line in skipped_items(case)]
        problems += [f"{place}: {problem}" for problem in found]
    cases = [offer.case for offer in offers]
    for number, application_id in spare_ids(cases).items():
        cases[number] = replace(cases[number], application_id=application_id)
    for group, problem in clashing(cases):
        problems.append(f"{some_of(places[case.case_id] for case in group)}: {problem}")
    return offers, source._replace(notices=notices, problems=problems)
