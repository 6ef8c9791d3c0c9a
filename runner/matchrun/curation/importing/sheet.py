"""Cases from a spreadsheet, one for each row."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from matchrun.cases.case import KEYS, LABEL_KEYS, Role
from matchrun.cases.timeline import STEPS
from matchrun.curation.checkouts import Checkout
from matchrun.curation.importing.entries import Entries, derived_id, read_json_value
from matchrun.curation.importing.speakers import is_speaker_key
from matchrun.curation.references import may_have_lost_zeros, read_reference, split_references
from matchrun.plumbing.files import JsonObject, encode
from matchrun.plumbing.tables import Row, Table, column_key, parse_table
from matchrun.plumbing.text import normalise, shorten, some_of

_TITLE, _EXPECTED = "application_title", LABEL_KEYS[Role.EXPECTED]
_SHORT_HEADINGS = {
    "case_id": "id",
    _TITLE: "title 제목 적용사항",
    "application_reasons": "application_reason reasons reason 근거 이유",
    _EXPECTED: "commits commit commit_hash commit_hashes commit_url commit_urls 커밋",
    "tags": "tag 태그",
    "meeting_group": "meeting 회의",
    "repository_ids": "repository_id",
    "labelled_by": "labeled_by",
}
_KEY_OF = {name: key for key, names in _SHORT_HEADINGS.items() for name in names.split()} | {
    f"{role}{ending}": key
    for role, key in LABEL_KEYS.items()
    for ending in ("", "s", "_commit", "_commits", "_commit_hash", "_hashes")
}
_YES, _NO = {"true", "yes", "y", "1", "o", "예"}, {"false", "no", "n", "0", "x", "아니오", "아니요"}
_BULLET = re.compile(r"^(?:[-*•·]|\d{1,2}[.)])\s+")
_FORMULA_ERROR = re.compile(r"#(?:NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!|N/A)")


def parse_sheet(raw: bytes, source: object, encoding: str | None, sheet: str | None) -> Table:
    """The table whose columns are named like a case's keys."""

    def key(heading: str) -> str:
        return _KEY_OF.get(column_key(heading), column_key(heading))

    return parse_table(raw, source, [_TITLE], known=KEYS, key=key, encoding=encoding, sheet=sheet)


def read_sheet(table: Table, checkouts: Sequence[Checkout]) -> Entries:
    """A row without an expected commit is a draft, unless it says that nothing should match."""
    entries = Entries({}, list(_notices(table, checkouts)), [])
    for row in table.rows:
        entry, place, problems = {}, f"line {row.line}", []
        for key, cell in row.cells.items():
            try:
                if cell:
                    entry[key] = _value(key, cell, checkouts)
            except ValueError as error:
                problems.append(f"{place}: {table.columns[key]}: {error}")
        entries.problems.extend(problems)
        if not problems:
            entries.by_place[place] = _completed(entry)
    return entries


def _completed(entry: JsonObject) -> JsonObject:
    texts = [entry.get(_TITLE, ""), entry.get("meeting_group", ""), entry.get("application_id", "")]
    unlabelled = entry.get("should_match", True) and not entry.get(_EXPECTED)
    draft = entry.get("draft") or unlabelled
    return {"case_id": derived_id("case", texts)} | entry | {"draft": draft}


def _value(key: str, cell: str, checkouts: Sequence[Checkout]) -> Any:
    if _FORMULA_ERROR.fullmatch(cell) and key in KEYS:
        raise ValueError(f"{cell} is a spreadsheet's error; start the cell with ' to keep it text")
    if key in LABEL_KEYS.values():
        hashes = (read_reference(written, checkouts) for written in split_references(cell))
        return list(dict.fromkeys(hashes))
    return _READERS.get(key, str)(cell)


def _lines(cell: str) -> list[str]:
    return [_BULLET.sub("", line) for line in map(normalise, cell.splitlines()) if line]


def _names(cell: str) -> list[str]:
    return [name for name in map(str.strip, re.split(r"[,;\n]", cell)) if name]


def _yes_or_no(cell: str) -> bool:
    if cell.lower() not in _YES | _NO:
        raise ValueError(f"{shorten(cell, 40)!r} is neither true nor false")
    return cell.lower() in _YES


def _timeline(cell: str) -> Any:
    """JSON, as the service writes it, or a line of `step: content` for each item."""
    if cell.startswith(("[", "{")):
        parsed = read_json_value(encode(cell))
        return parsed if isinstance(parsed, list) else [parsed]
    items = []
    for line in _lines(cell):
        step, _, content = map(str.strip, line.partition(":"))
        if step not in STEPS:
            raise ValueError(f"{shorten(line, 40)!r} must start with {': or '.join(STEPS)}:")
        items.append({"timestamp": "", "step": step, "content": content, "utterance": ""})
    return items


_READERS: dict[str, Callable[[str], Any]] = {
    _TITLE: normalise,
    "application_reasons": _lines,
    "tags": _names,
    "repository_ids": lambda cell: re.findall(r"[^\s,;]+", cell),
    "should_match": _yes_or_no,
    "draft": _yes_or_no,
    "timeline": _timeline,
}


def _notices(table: Table, checkouts: Sequence[Checkout]) -> Iterator[str]:
    others = [heading for key, heading in table.columns.items() if key not in KEYS]
    if notes := [heading for heading in others if not is_speaker_key(heading)]:
        yield f"these columns are no key of a case, and are kept as notes: {some_of(notes)}"
    if speakers := list(filter(is_speaker_key, others)):
        yield f"these columns name speakers, and are left out: {some_of(speakers)}"
    if not checkouts and (lines := [str(row.line) for row in table.rows if _has_a_number(row)]):
        yield (
            f"line {some_of(lines)}: a hash without a letter may have lost leading zeros in the "
            "spreadsheet; --repo looks it up"
        )


def _has_a_number(row: Row) -> bool:
    cells = (row.cells.get(key, "") for key in LABEL_KEYS.values())
    return any(map(may_have_lost_zeros, cells))
