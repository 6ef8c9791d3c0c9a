"""The cells of an .xlsx workbook, as text.

calamine reads the values. It tells nothing of formulas and number formats, and it reserves memory
for every cell up to the farthest, so a sheet's XML is looked through first.
"""

import io
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple, cast
from xml.etree import ElementTree
from zipfile import ZipFile

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum
from python_calamine import SheetVisibleEnum as Visibility

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import some_of

_EXACT_UP_TO = 10**15  # Excel keeps 15 digits of a number.
_SCIENTIFIC_FORMATS = {"11", "48"}
_MOST_EMPTY_CELLS = 5_000_000
_LINK_FORMULA = re.compile(r'(?i)HYPERLINK\("([^"]+)"(?:[,;]\s*"([^"]*)")?\)')

Position = tuple[int, int]
"""A row and a column, both from 0."""


class Sheet(NamedTuple):
    rows: dict[int, list[str]]
    """The rows that hold anything, by their position, each up to its last filled cell."""
    links: dict[Position, str]


def read_sheets(raw: bytes, source: object, only: str | None = None) -> dict[str, Sheet]:
    """
    Each visible sheet, or the sheet named `only`.

    A formula gives its saved result, and cells merged across rows give their text in each row.
    """
    try:
        book, parts = CalamineWorkbook.from_filelike(io.BytesIO(raw)), _Parts(raw)
        if only and only not in book.sheet_names:
            names = some_of(book.sheet_names)
            raise InputError(f"{source}: no sheet is named {only!r}; it has {names}")
        sheets = {}
        for about in book.sheets_metadata:
            chosen = about.name == only if only else about.visible == Visibility.Visible
            if chosen and about.typ == SheetTypeEnum.WorkSheet:
                marks = parts.marks(about.name, source)
                values = book.get_sheet_by_name(
                    about.name, load_merged_cells=True, load_hyperlinks=True
                )
                sheets[about.name] = _sheet(values, marks)
    except InputError:
        raise
    except Exception:  # The zip, XML and workbook readers each have errors of their own.
        raise InputError(f"{source}: cannot be read as .xlsx; save it as .xlsx or CSV") from None
    return sheets


class _Marks(NamedTuple):
    scientific: set[Position]
    link_formulas: dict[Position, tuple[str, str]]
    """The address and the text of each."""


class _Parts:
    """The XML files of a workbook, in either of the standard's namespaces."""

    def __init__(self, raw: bytes) -> None:
        self._archive = ZipFile(io.BytesIO(raw))
        workbook = self._root("xl/workbook.xml")
        paths = {
            relation.get("Id"): posixpath.join("/xl", relation.attrib["Target"]).lstrip("/")
            for relation in self._root("xl/_rels/workbook.xml.rels")
        }
        self._path_of = {
            sheet.get("name"): paths[value]
            for sheet in workbook.iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }
        # A script that cannot compute a formula stores nothing or 0, and sets this.
        is_by_a_script = workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        self._placeholders = ("", "0") if is_by_a_script else ("",)
        self._scientific_styles = set(self._styles_with_an_exponent())

    def _root(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(path))

    def _styles_with_an_exponent(self) -> Iterator[str]:
        if "xl/styles.xml" in self._archive.namelist():
            styles = self._root("xl/styles.xml")
            custom = styles.iterfind("{*}numFmts/{*}numFmt")
            own = {each.get("numFmtId") for each in custom if "E+" in each.get("formatCode", "")}
            for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                if style.get("numFmtId") in own | _SCIENTIFIC_FORMATS:
                    yield str(number)

    def marks(self, sheet: str, source: object) -> _Marks:
        """Raises `InputError` for a formula without a result, and for a cell far from the rest."""
        marks, uncomputed, filled = _Marks(set(), {}), [], []
        for name, cell in self._filled_cells(sheet):
            filled.append(name)
            if cell.get("s") in self._scientific_styles:
                marks.scientific.add(_position(name))
            if len(cell) and cell[0].tag.endswith("}f"):
                if link := _LINK_FORMULA.fullmatch(cell[0].text or ""):
                    marks.link_formulas[_position(name)] = link[1], link[2] or link[1]
                elif cell.get("t", "n") == "n" and cell.findtext("{*}v", "") in self._placeholders:
                    uncomputed.append(name)
        if uncomputed:
            raise InputError(
                f"{source}: the formula in {some_of(uncomputed)} of {sheet!r} has no saved result; "
                "open the file in a spreadsheet, and save it"
            )
        if filled and (far := _too_far(filled)):
            raise InputError(f"{source}: {far} of {sheet!r} is far from the table; clear it")
        return marks

    def _filled_cells(self, sheet: str) -> Iterator[tuple[str, ElementTree.Element]]:
        with self._archive.open(self._path_of[sheet]) as part:
            for _, element in ElementTree.iterparse(part):
                if element.tag.endswith("}row"):
                    yield from ((c.attrib["r"], c) for c in element if len(c) and c.get("r"))
                    element.clear()


def _too_far(names: list[str]) -> str:
    """The last cell and the rightmost one, if the area up to them is nearly all empty."""
    last, rightmost = names[-1], max(names, key=_column_order)
    area = (_position(last)[0] + 1) * (_position(rightmost)[1] + 1)
    is_too_far = area - 10 * len(names) > _MOST_EMPTY_CELLS
    return " or ".join(dict.fromkeys([last, rightmost])) if is_too_far else ""


def _column_order(name: str) -> tuple[int, str]:
    letters = name.rstrip("0123456789")
    return len(letters), letters


def _position(name: str) -> Position:
    """`B3` is (2, 1)."""
    letters, column = name.rstrip("0123456789"), 0
    for letter in letters:
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(name.removeprefix(letters)) - 1, column - 1


def _sheet(values: CalamineSheet, marks: _Marks) -> Sheet:
    texts: dict[int, dict[int, str]] = defaultdict(dict)
    if values.start:
        rows = cast(Iterator[list[object]], values.iter_rows(preserve_errors=True))
        for row, cells in enumerate(rows):
            for column, value in enumerate(cells, start=values.start[1]):
                if value != "":
                    texts[row][column] = _text(value, (row, column) in marks.scientific)
    links = {link.range[0]: link.target for link in values.hyperlinks if link.target}
    for (row, column), (address, text) in marks.link_formulas.items():
        texts[row][column], links[row, column] = text, address
    for (top, column), (bottom, _) in values.merged_cell_ranges:
        if text := texts.get(top, {}).get(column, ""):
            for row in filter(texts.__contains__, range(top, bottom + 1)):
                texts[row][column] = text
    in_order = sorted(texts.items())
    return Sheet({row: [at.get(n, "") for n in range(max(at) + 1)] for row, at in in_order}, links)


def _text(value: object, is_scientific: bool) -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n").strip()
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)
    # Excel reads the hash 12345e2 as 1234500. Only its format tells that from a hash as typed.
    digits = str(value).removesuffix(".0")
    return f"{Decimal(digits):E}" if is_scientific or abs(value) >= _EXACT_UP_TO else digits
