"""Importing a file: reading it, and checking its entries as cases."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matchrun.cases.case import LABEL_KEYS, Case
from matchrun.cases.reader import clashes, read_case
from matchrun.cases.timeline import refused_items, skipped_items
from matchrun.curation.checkouts import Checkout
from matchrun.curation.importing.entries import Entries, read_json_value
from matchrun.curation.importing.meeting import read_meeting
from matchrun.curation.importing.sheet import parse_sheet, read_sheet
from matchrun.curation.importing.speakers import SOMEBODY, Speakers
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import read_bytes
from matchrun.plumbing.strict_json import JsonError
from matchrun.plumbing.text import some_of

_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"')
_NO_PROSE = ("case_id", "meeting_group", "labelled_by", *LABEL_KEYS.values())


class Imported(NamedTuple):
    cases: list[Case]
    notices: list[str]


def import_cases(
    path: Path,
    checkouts: Sequence[Checkout] = (),
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Imported:
    """
    The cases of a spreadsheet, or the drafts of a meeting analysis, without their speakers.

    With `checkouts`, every commit is looked up and written in full. Raises `InputError` with
    every problem of the file, each at its line or application.
    """
    raw = read_bytes(path)
    if path.suffix.lower() == ".json" or _JSON_START.match(raw):
        try:
            content = read_json_value(raw)
        except JsonError as error:
            raise InputError(f"{path}: {error}") from None
        entries = read_meeting(content, path)
    else:
        entries = read_sheet(parse_sheet(raw, path, encoding, sheet), checkouts)
        content = list(entries.by_place.values())
    return _as_cases(_without_speakers(entries, Speakers(content)), path)


def _without_speakers(entries: Entries, speakers: Speakers) -> Entries:
    cleaned, mentions = {}, []
    for place, entry in entries.by_place.items():
        cleaned[place] = speakers.removed_from(entry) | {
            k: entry[k] for k in _NO_PROSE if k in entry
        }
        if str(cleaned[place]).count(SOMEBODY) > str(entry).count(SOMEBODY):
            mentions.append(place)
    notice = (
        [f"{some_of(mentions)}: {SOMEBODY} now stands for a speaker's name"] if mentions else []
    )
    return Entries(cleaned, entries.notices + notice, entries.problems)


def _as_cases(entries: Entries, path: Path) -> Imported:
    cases: dict[str, Case] = {}
    notices, problems = list(entries.notices), list(entries.problems)
    for place, entry in entries.by_place.items():
        case, found = read_case(entry)
        if case:
            cases[place] = case
            found += refused_items(case)
            notices += [f"{place}: {line}" for line in skipped_items(case)]
        problems += [f"{place}: {problem}" for problem in found]
    for clash in clashes(list(cases.values())):
        places = (place for place, case in cases.items() if repr(case.case_id) in clash)
        problems.append(f"{some_of(places)}: {clash}")
    if problems or not cases:
        raise InputError.listing(path, problems or ["no row below the header"])
    return Imported(list(cases.values()), notices)
