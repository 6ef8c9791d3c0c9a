"""Cases from a spreadsheet, in which a case has one row or several."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from matchrun.cases.case import ACCEPTED, DISTRACTOR, EXPECTED, KEYS, LABEL_KEYS, WRONG, Role
from matchrun.cases.meetings import STEPS
from matchrun.cases.values import canonical_id, canonical_tag
from matchrun.commits.clones import Clones
from matchrun.curation.importing.source import Source, derived_id
from matchrun.curation.importing.speakers import Speakers, is_speaker_key
from matchrun.curation.references import may_have_lost_zeros, read_reference, split_references
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.tables import Row, Table, column_key, from_literal, from_text, parse_table
from matchrun.plumbing.text import normalise, shorten, some_of

CANDIDATE, SUBJECT, LABEL = "candidate_commit", "candidate_subject", "candidate_label"
OTHER_KEYS = "other_keys"
"""A column of JSON, for the notes that no column of their own would give back."""
_NO_KEYS = (CANDIDATE, SUBJECT, LABEL, OTHER_KEYS)
OWN_COLUMNS = (*KEYS, *_NO_KEYS)

_TITLE, _EXPECTED = "application_title", LABEL_KEYS[EXPECTED]
_SHORT_HEADINGS = {
    "case_id": "id",
    _TITLE: "title 제목 적용사항",
    "application_reasons": "application_reason reasons reason 근거 이유",
    _EXPECTED: "commits commit commit_hash commit_hashes commit_url commit_urls 커밋 커밋_해시",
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
_ROLE_OF = (
    dict.fromkeys(_YES, EXPECTED)
    | dict.fromkeys(_NO, WRONG)
    | {name: role for role in (EXPECTED, ACCEPTED, DISTRACTOR, WRONG) for name in (role, role[0])}
)
_SUMMED_UP = {"tags", "repository_ids", *LABEL_KEYS.values()}
_BULLET = re.compile(r"^(?:[-*•·]|\d{1,2}[.)])\s+")
_FORMULA_ERROR = re.compile(r"#(?:NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!|N/A|SPILL!|CALC!)")
_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_QUOTED_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_QUOTED})[\s,]*)*+[\])}}]")


def key_of(heading: str) -> str:
    key = column_key(heading)
    return _KEY_OF.get(key, key)


def read_sheet(
    raw: bytes, path: Path, clones: Clones, encoding: str | None, sheet: str | None
) -> Source:
    table = parse_table(
        raw, path, [_TITLE], known=OWN_COLUMNS, key=key_of, encoding=encoding, sheet=sheet
    )
    by_line, problems = {}, []
    for row in table.rows:
        values, found = _read_row(row, table, clones)
        problems += [f"line {row.line}: {problem}" for problem in found]
        if not found:
            by_line[row.line] = values
    speakers, notices = Speakers(list(by_line.values())), list(_notices(table, clones))
    source = Source(str(path), path.name, speakers, notices=notices, problems=problems)
    for case_id, rows in _by_case(by_line).items():
        try:
            _offer(source, case_id, rows, table)
        except ValueError as error:
            source.problems.append(str(error))
    return source


def _read_row(row: Row, table: Table, clones: Clones) -> tuple[JsonObject, list[str]]:
    values, problems = {}, []
    for key, cell in row.cells.items():
        try:
            if cell and (key in LABEL_KEYS.values() or (key == CANDIDATE and row.cells.get(LABEL))):
                values[key] = _commits(cell, table.links.get((row.line, key)), clones)
            elif cell and key != SUBJECT:
                values[key] = read_cell(key, cell)
        except ValueError as error:
            problems.append(f"{table.columns[key]}: {error}")
    if LABEL in values and not row.cells.get(CANDIDATE):
        problems.append(f"{table.columns[LABEL]}: the row has no {CANDIDATE} to label")
    return values, problems


def _by_case(by_line: dict[int, JsonObject]) -> dict[str, dict[int, JsonObject]]:
    """Rows with one id are one case. So are rows without an id that share title and meeting.

    A row that tells its case only by the title continues the last case with that title.
    """
    cases: dict[str, dict[int, JsonObject]] = defaultdict(dict)
    last_with: dict[str, str] = {}
    for line, values in by_line.items():
        title, *rest = (values.get(key, "") for key in (_TITLE, "meeting_group", "application_id"))
        if "case_id" in values:
            case_id = canonical_id(values["case_id"])
        elif title and title in last_with and not any(rest):
            case_id = last_with[title]
        else:
            case_id = derived_id("case", [title, *rest])
        cases[case_id][line], last_with[title] = values, case_id
    return cases


def _offer(source: Source, case_id: str, rows: dict[int, JsonObject], table: Table) -> None:
    """A case without an expected commit is a draft, unless it says that nothing should match."""
    cells: dict[str, dict[int, Any]] = defaultdict(dict)
    singly = set()
    for line, values in rows.items():
        for key in values:
            cells[key][line] = values[key]
        if LABEL in values:
            key = LABEL_KEYS[values[LABEL]]
            cells[key][line] = [*values.get(key, ()), *values[CANDIDATE]]
            singly.update(values[CANDIDATE])
    entry: JsonObject = {"case_id": case_id}
    for key, by_line in cells.items():
        if key not in ("case_id", CANDIDATE, LABEL):
            entry[key] = _of_all_rows(key, by_line, table)
    others = entry.pop(OTHER_KEYS, {})
    unlabelled = entry.get("should_match", True) and not entry.get(_EXPECTED)
    entry = others | entry | {"draft": entry.get("draft") or unlabelled}
    # The rows of a case's candidates may come back without the row of the case itself.
    only_candidates = all(
        CANDIDATE in values and values.keys() <= {"case_id", _TITLE, CANDIDATE, LABEL}
        for values in rows.values()
    )
    spoken_of = {"case_id", _TITLE} if only_candidates else table.columns.keys() - _NO_KEYS
    keys = [*(key for key in table.columns if key in spoken_of), *others]
    source.offer(f"line {some_of(map(str, rows), 3)}", entry, keys, singly)


def _of_all_rows(key: str, by_line: dict[int, Any], table: Table) -> Any:
    """Labels, tags and notes add up. The rows must agree on all else, or leave it blank."""
    (first_line, first), *others = by_line.items()
    if key in _SUMMED_UP:
        return list(dict.fromkeys(item for items in by_line.values() for item in items))
    if key == "labelled_by" or key not in OWN_COLUMNS:
        return (", " if key == "labelled_by" else "\n").join(dict.fromkeys(by_line.values()))
    same = canonical_tag if key == "meeting_group" else lambda value: value
    if line := next((line for line, value in others if same(value) != same(first)), None):
        raise ValueError(
            f"line {line}: {table.columns[key]}: not the same as in line {first_line}, which is "
            "the same case; if they are two, give each its own id and meeting"
        )
    return first


def read_cell(key: str, cell: str) -> Any:
    """Of any column but those of commits. Raises `ValueError` with the cause."""
    if _FORMULA_ERROR.fullmatch(cell) and key in OWN_COLUMNS:
        raise ValueError(f"{cell} is a spreadsheet's error; start the cell with ' to keep it text")
    return _READERS.get(key, str)(from_text(cell))


def _commits(cell: str, link: str | None, clones: Clones) -> list[str]:
    """A link counts only if the text names no commit: it outlives a correction of the text."""
    if link and not re.search(r"(?i)\b[0-9a-f]{7,64}\b", cell):
        cell = link
    written = split_references(cell.strip("(){}"))
    return list(dict.fromkeys(read_reference(each, clones) for each in written))


def _listed(cell: str) -> list[str] | None:
    """The texts of a list as JSON, pandas or numpy writes it. None if the cell is no such list."""
    if not _QUOTED_LIST.fullmatch(cell):
        if re.match(r"""\[\s*(?:'[^']*'|"[^"]*")\s*,""", cell):
            raise ValueError(f"{shorten(cell, 40)!r} starts as a list, and cannot be read as one")
        return None
    return [from_literal(quoted) for quoted in re.findall(_QUOTED, cell)]


def _lines(cell: str) -> list[str]:
    return [_BULLET.sub("", line) for line in map(normalise, cell.splitlines()) if line]


def _reasons(cell: str) -> list[str]:
    return _lines(cell) if (listed := _listed(cell)) is None else listed


def _names(cell: str, separator: str = r"[,;\n]") -> list[str]:
    if (listed := _listed(cell)) is not None:
        return listed
    bare = cell[1:-1] if re.fullmatch(r"\[[^][]*\]", cell) else cell
    return [name for name in map(str.strip, re.split(separator, bare)) if name]


def _yes_or_no(cell: str) -> bool:
    if cell.lower() not in _YES | _NO:
        raise ValueError(f"{shorten(cell, 40)!r} is neither true nor false")
    return cell.lower() in _YES


def _role(cell: str) -> Role:
    if cell.lower() not in _ROLE_OF:
        raise ValueError(f"{shorten(cell, 40)!r} is none of {', '.join(LABEL_KEYS)}")
    return _ROLE_OF[cell.lower()]


def _timeline(cell: str) -> Any:
    """JSON, as the service writes it, or a line of `step: content` for each item."""
    if cell.startswith(("[", "{")):
        parsed = from_literal(cell)
        return parsed if isinstance(parsed, list) else [parsed]
    items = []
    for line in _lines(cell):
        step, _, content = map(str.strip, line.partition(":"))
        if step not in STEPS:
            raise ValueError(f"{shorten(line, 40)!r} must start with {': or '.join(STEPS)}:")
        items.append({"timestamp": "", "step": step, "content": content, "utterance": ""})
    return items


def _notes(cell: str) -> JsonObject:
    if not isinstance(notes := from_literal(cell), dict):
        raise ValueError("must be a JSON object")
    return notes


_READERS: dict[str, Callable[[str], Any]] = {
    _TITLE: normalise,
    "application_reasons": _reasons,
    "tags": _names,
    "repository_ids": lambda cell: _names(cell, r"[\s,;]"),
    "should_match": _yes_or_no,
    "draft": _yes_or_no,
    "timeline": _timeline,
    LABEL: _role,
    OTHER_KEYS: _notes,
}


def _notices(table: Table, clones: Clones) -> Iterator[str]:
    others = [heading for key, heading in table.columns.items() if key not in OWN_COLUMNS]
    if notes := [heading for heading in others if not is_speaker_key(heading)]:
        yield f"these columns are no key of a case, and are kept as notes: {some_of(notes)}"
    if speakers := list(filter(is_speaker_key, others)):
        yield f"these columns name speakers, and are left out: {some_of(speakers)}"
    if not clones and (lines := [str(row.line) for row in table.rows if _has_a_number(row)]):
        yield (
            f"line {some_of(lines)}: a hash without a letter may have lost leading zeros in the "
            "spreadsheet; --repo looks it up"
        )


def _has_a_number(row: Row) -> bool:
    cells = (row.cells.get(key, "") for key in (*LABEL_KEYS.values(), CANDIDATE))
    return any(map(may_have_lost_zeros, cells))
