"""Tables as people save them: CSV in any spreadsheet's dialect, or an .xlsx workbook."""

import ast
import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, starmap
from operator import attrgetter
from typing import Any, NamedTuple

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import encode, json_line
from matchrun.plumbing.strict_json import TOO_DEEP, JsonError, nested_too_deep, parse_json
from matchrun.plumbing.text import shorten, some_of

SEPARATORS = (",", ";", "\t")

_HEADER_WITHIN_ROWS = 100
_ZIP_FILE, _OLD_OFFICE_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_FENCE = re.compile(r"(?:```+|~~~+) ?\w*")
# What a spreadsheet would run, or turn into a number, a date or a truth value. A whole number of
# up to six digits comes back as it was, and is too short for a hash.
_NOT_KEPT_AS_TEXT = re.compile(
    r"""'*(?: [-=+@\t\r] | \#[A-Z/]{3} | (?:true|false)\Z
            | (?![1-9]\d{0,5}\Z) (?=\D*\d)
              (?: [\W\d] | [e년월일시분] | [ap]m
                | (?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*+ )++\Z )""",
    re.IGNORECASE | re.VERBOSE,
)

_Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


class Row(NamedTuple):
    line: int
    """Where the row starts: its line in a CSV file, or its number in a sheet."""
    cells: dict[str, str]
    """The text in every column, by key, without the space around it."""


class Table(NamedTuple):
    columns: dict[str, str]
    """Each column's key and its heading as written, from left to right."""
    rows: list[Row]
    separator: str | None
    """None for a workbook. Spreadsheets that write `;` also write decimal commas."""
    links: Mapping[tuple[int, str], str]
    """Where a workbook's cells link to, by line and key."""


def column_key(heading: str) -> str:
    """`Case ID`, `case-id` and `caseId` all give `case_id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def as_text(cell: str) -> str:
    """With the apostrophe that keeps a spreadsheet from running the cell, or changing it."""
    return f"'{cell}" if _NOT_KEPT_AS_TEXT.match(cell) else cell


def from_text(cell: str) -> str:
    """The cell that `as_text` was given. Some spreadsheets drop the apostrophe themselves."""
    return cell[1:] if cell.startswith("'") and _NOT_KEPT_AS_TEXT.match(cell, 1) else cell


def from_literal(cell: str) -> Any:
    """JSON, or the Python that pandas writes for a list or a dict. Raises `ValueError`."""
    try:
        value = parse_json(encode(cell))
    except JsonError as error:
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return parse_json(json_line(ast.literal_eval(cell)))
        raise error from None
    if nested_too_deep(value):
        raise ValueError(TOO_DEEP)
    return value


def parse_table(
    raw: bytes,
    source: object,
    required: Collection[str],
    *,
    known: Collection[str] = (),
    key: Callable[[str], str] = column_key,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """
    The rows below the header, which is the first row that has the `required` columns and,
    if several have, the most `known` ones.

    `key` turns a heading into its column's key. `encoding` is that of a CSV file (UTF-8 by
    default), and `sheet` chooses among a workbook's sheets. Empty rows, repeats of the header
    and what stands outside a Markdown fence are left out. Raises `InputError` with the cause.
    """
    wanted = _Wanted(source, required, known, key)
    if raw.startswith(_OLD_OFFICE_FILE):
        raise InputError(f"{source}: an .xls or password-protected file; save it as plain .xlsx")
    if raw.startswith(_ZIP_FILE):
        return _from_workbook(raw, wanted, sheet)
    return _from_csv(_decode(raw, source, encoding or "UTF-8"), wanted)


class _Header(NamedTuple):
    """A row, read as if it were the header."""

    line: int
    cells: list[str]
    keys: dict[int, str]
    """By the column's place."""
    lacking: list[str]
    likeness: tuple[int, int, int]


class _Wanted(NamedTuple):
    """How to tell the header from the titles above it."""

    source: object
    required: Collection[str]
    known: Collection[str]
    key: Callable[[str], str]

    def header_of(self, records: Iterable[_Record]) -> _Header:
        """The header, or else the row that comes nearest to being one."""
        first = list(islice(records, _HEADER_WITHIN_ROWS)) or [(1, [])]
        return max(starmap(self._as_header, first), key=attrgetter("likeness"))

    def _as_header(self, line: int, cells: list[str]) -> _Header:
        keys = {place: key for place, cell in enumerate(cells) if cell and (key := self.key(cell))}
        lacking = [name for name in self.required if name not in keys.values()]
        known = set(keys.values()).intersection(self.known)
        # Past the required number, more cells are no better sign: a row of data may have them.
        filled = min(sum(map(bool, cells)), len(self.required) + 1)
        return _Header(line, cells, keys, lacking, (-len(lacking), len(known), filled))

    def likeliest(self, headers: Mapping[str, _Header]) -> str:
        """The separator or the sheet that gives the best header, if that has every column."""
        best = max(headers, key=lambda name: headers[name].likeness, default=None)
        if best is None or not any(cells := headers[best].cells):
            raise InputError(f"{self.source}: the file is empty")
        if lacking := some_of(headers[best].lacking):
            found = some_of(repr(shorten(cell, 40)) for cell in cells if cell)
            raise InputError(f"{self.source}: no column is named {lacking}; found {found}")
        return best


def _decode(raw: bytes, source: object, encoding: str) -> str:
    try:
        return raw.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"--encoding {encoding}: no such text encoding") from None
    except UnicodeError:
        raise InputError(
            f"{source}: not {encoding} text; name its encoding, as in --encoding cp949 "
            "(Korean Excel's CSV) or --encoding utf-16 (Excel's Unicode text), or save it as .xlsx"
        ) from None


def _from_csv(text: str, wanted: _Wanted) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    separators: Sequence[str] = SEPARATORS
    if named := _SEPARATOR_LINE.match(text):
        separators, text = [named[1]], text[named.end() :]
    headers = {each: wanted.header_of(_csv_records(text, each)) for each in separators}
    separator = wanted.likeliest(headers)
    try:
        records = list(_csv_records(text, separator, strict=True))
    except csv.Error as error:
        raise InputError(f"{wanted.source}: {error}") from None
    return _table(wanted.source, records, headers[separator], separator, {})


def _csv_records(text: str, separator: str, *, strict: bool = False) -> Iterator[_Record]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: not valid CSV ({error}); check its quotes") from None


def _from_workbook(raw: bytes, wanted: _Wanted, only: str | None) -> Table:
    from matchrun.plumbing.workbooks import read_sheets  # Most tables are CSV.

    sheets = read_sheets(raw, wanted.source, only)
    records = {
        name: [(row + 1, cells) for row, cells in sheet.rows.items()]
        for name, sheet in sheets.items()
    }
    headers = {name: wanted.header_of(records[name]) for name in sheets}
    name = wanted.likeliest(headers)
    if len(fitting := [each for each in headers if not headers[each].lacking]) > 1:
        raise InputError(f"{wanted.source}: choose a sheet with --sheet: {some_of(fitting)}")
    return _table(wanted.source, records[name], headers[name], None, sheets[name].links)


def _table(
    source: object,
    records: Sequence[_Record],
    header: _Header,
    separator: str | None,
    links: Mapping[tuple[int, int], str],
) -> Table:
    keys = header.keys
    problems = [
        f"line {header.line}: {count} columns stand for {key}"
        for key, count in Counter(keys.values()).items()
        if count > 1
    ]
    # Cells to the left of the first heading are a margin, such as the rows' numbers.
    margin, rows = min(keys), []
    advice = f"name its column, or quote the cell that holds {separator!r}"
    for line, cells in _below(records, header.line):
        filled = {place: cell for place, cell in enumerate(cells) if cell and place >= margin}
        if stray := [cell for place, cell in filled.items() if place not in keys]:
            problem = f"line {line}: {shorten(stray[0], 40)!r} is under no heading"
            problems.append(f"{problem}; {advice if separator else 'name its column'}")
        elif filled and cells != header.cells:
            rows.append(Row(line, {key: filled.get(at, "") for at, key in keys.items()}))
    if problems:
        raise InputError.listing(source, problems)
    linked = {(row + 1, keys[at]): link for (row, at), link in links.items() if at in keys}
    return Table({key: header.cells[at] for at, key in keys.items()}, rows, separator, linked)


def _below(records: Sequence[_Record], header_line: int) -> Iterator[_Record]:
    """A table that was copied from a chat stands in a Markdown fence, with remarks around it."""
    is_fenced, is_inside = False, True
    for line, cells in records:
        is_a_fence = bool(_FENCE.fullmatch("".join(cells)))
        if line <= header_line:
            is_fenced |= is_a_fence
        elif is_a_fence:
            is_inside = not (is_fenced and is_inside)
        elif is_inside:
            yield line, cells
