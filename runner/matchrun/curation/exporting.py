"""Cases as a sheet that a person can label, and that `importing.sheet` reads back."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from matchrun.cases.case import KEYS, LABEL_KEYS, Case
from matchrun.curation.importing.sheet import (
    CANDIDATE,
    LABEL,
    OTHER_KEYS,
    OWN_COLUMNS,
    SUBJECT,
    key_of,
    read_cell,
)
from matchrun.curation.reviewing.pool import Card
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.tables import as_text
from matchrun.plumbing.text import printable

_FIRST = ("case_id", "application_title", "application_reasons")
_LISTS_OF_TEXT = ("application_reasons", "tags")
_ALWAYS = ("should_match", *LABEL_KEYS.values(), "tags")


def as_sheet(cases: Sequence[Case], cards: Sequence[Card]) -> str:
    """CSV: a row for each case, and below it one for each of its cards' commits."""
    candidates = defaultdict(list)
    for card in cards:
        if card.commit:
            candidates[card.case_id].append(
                {CANDIDATE: card.commit, SUBJECT: printable(card.subject)}
            )
    rows = []
    for case in cases:
        rows.append(_cells(case))
        named = {"case_id": case.case_id, "application_title": case.application_title}
        rows += [named | candidate for candidate in candidates[case.case_id]]
    used = dict.fromkeys(key for row in rows for key, cell in row.items() if cell)
    asked = (CANDIDATE, SUBJECT, LABEL) if CANDIDATE in used else ()
    columns = dict.fromkeys([*_FIRST, *asked, *_ALWAYS, *filter(used.__contains__, KEYS), *used])
    text = io.StringIO()
    text.write("\ufeff")  # Or Korean Excel reads it as CP949.
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([as_text(row.get(key, "")) for key in columns] for row in rows)
    return text.getvalue()


def _cells(case: Case) -> dict[str, str]:
    """A draft leaves `should_match` and `draft` blank where it can, so that a label fills it."""
    cells = {key: _cell(key, getattr(case, key)) for key in KEYS}
    if case.draft and case.should_match:
        cells["should_match"] = ""
    if not case.draft or (case.should_match and not case.expected_commit_hashes):
        cells["draft"] = ""
    others: JsonObject = {}
    for key, note in (case.notes or {}).items():
        has_a_column = key and key_of(key) == key and key not in OWN_COLUMNS
        is_plain = isinstance(note, str) and note and note == note.strip() and note.isprintable()
        (cells if has_a_column and is_plain else others)[key] = note
    return cells | {OTHER_KEYS: _json(others) if others else ""}


def _cell(key: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, tuple):
        return "" if value is None else str(value)
    if key == "timeline":
        return _json(value) if value else ""
    plain = ("\n" if key == "application_reasons" else ", ").join(map(str, value))
    # A list stands as people write it, unless that would be read as something else.
    with suppress(ValueError):
        if key not in _LISTS_OF_TEXT or read_cell(key, as_text(plain)) == list(value):
            return plain
    return _json(value)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
