"""The cells of an .xlsx workbook, as text."""

import io
import warnings
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from itertools import chain

from openpyxl import load_workbook
from openpyxl.cell.cell import Cell, MergedCell
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.worksheet import Worksheet

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import some_of

_EXACT_UP_TO = 10**15  # Excel keeps 15 digits of a number.


def read_sheets(raw: bytes, source: object, only: str | None = None) -> dict[str, list[list[str]]]:
    """
    The rows of each visible sheet, or of the sheet named `only`, from row 1 on.

    A formula gives its saved result, and cells merged across rows give their text in each row.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles that it drops.
            sheets = load_workbook(io.BytesIO(raw), data_only=True).worksheets
            formulas = load_workbook(io.BytesIO(raw))
    except Exception:  # openpyxl passes on whatever the zip and XML readers raise.
        raise InputError(f"{source}: cannot be read as .xlsx; save it as .xlsx or CSV") from None
    chosen = [s for s in sheets if (s.title == only if only else s.sheet_state == "visible")]
    if only and not chosen:
        names = some_of(sheet.title for sheet in sheets)
        raise InputError(f"{source}: no sheet is named {only!r}; it has {names}")
    for sheet in chosen:
        if cells := some_of(_never_computed(sheet, formulas[sheet.title])):
            raise InputError(
                f"{source}: the formula in {cells} of {sheet.title!r} has no saved result; "
                "open the file in a spreadsheet, and save it"
            )
    return {sheet.title: _rows(sheet) for sheet in chosen}


def _never_computed(results: Worksheet, formulas: Worksheet) -> Iterator[str]:
    """A script can write a formula without its result, which would pass for an empty cell."""
    for cell in chain.from_iterable(formulas.iter_rows()):
        if cell.data_type == "f":
            result = results[cell.coordinate]
            if result.value is None and result.data_type == "n":
                yield cell.coordinate


def _rows(sheet: Worksheet) -> list[list[str]]:
    rows = [[_text(cell) for cell in row] for row in sheet.iter_rows()]
    for merged in sheet.merged_cells.ranges:
        column = merged.min_col - 1
        for row in rows[merged.min_row : merged.max_row]:
            row[column] = rows[merged.min_row - 1][column]
    return rows


def _text(cell: Cell | MergedCell) -> str:
    value = cell.value
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).upper()
    if not isinstance(value, int | float):
        text = str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)
        return unescape(text).replace("\r\n", "\n").strip()
    # Excel reads the hash 12345e2 as 1234500. Only its format tells that from a hash as typed.
    if "E+" in cell.number_format or abs(value) >= _EXACT_UP_TO:
        return f"{Decimal(str(value)):E}"
    return str(value).removesuffix(".0")
