"""The observations: a row per question, as a CSV file and as arrays."""

import csv
import io
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matchrun.errors import InputError
from matchrun.text import some_of

LEADING_COLUMNS = ("group", "question", "candidates", "baseline_rank", "helper_rank")

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Observation(NamedTuple):
    group: str
    question: str
    candidates: int
    baseline_rank: int
    helper_rank: int
    features: Sequence[float]


@dataclass(frozen=True)
class Table:
    feature_names: Sequence[str]
    groups: NDArray[np.str_]
    candidates: Integers
    baseline_ranks: Integers
    helper_ranks: Integers
    inputs: Floats
    """The features, then a constant 1."""

    def __len__(self) -> int:
        return len(self.groups)

    def rows(self, chosen: Mask) -> "Table":
        return Table(
            self.feature_names,
            self.groups[chosen],
            self.candidates[chosen],
            self.baseline_ranks[chosen],
            self.helper_ranks[chosen],
            self.inputs[chosen],
        )


def to_csv(feature_names: Sequence[str], observations: Iterable[Observation]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*LEADING_COLUMNS, *feature_names])
    writer.writerows([*row[:5], *(f"{x:.6g}" for x in row.features)] for row in observations)
    return text.getvalue()


def from_csv(raw: bytes, source: object) -> Table:
    try:
        reader = csv.reader(io.StringIO(raw.decode("utf-8-sig"), newline=""))
        lines = [(reader.line_num, _trimmed(cells)) for cells in reader]
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{source}: not a CSV file in UTF-8; save it as one") from None
    lines = [(number, cells) for number, cells in lines if cells]
    header = [name.lower() for name in lines[0][1]] if lines else []
    if tuple(header[:5]) != LEADING_COLUMNS or len(header) < 6:
        wanted = ",".join(LEADING_COLUMNS)
        raise InputError(f"{source}: the first line must be {wanted} and the features, with commas")
    if "" in header or len(set(header)) < len(header):
        raise InputError(f"{source}: every column needs a name of its own")

    rows, problems = [], []
    for number, cells in lines[1:]:
        try:
            rows.append(_observation(header, cells))
        except ValueError as error:
            problems.append(f"line {number}: {error}")
    uses = Counter((row.group, row.question) for row in rows)
    if repeated := [question for (_, question), count in uses.items() if count > 1]:
        problems.append(f"question: repeated in its group: {some_of(repeated)}")
    if problems or not rows:
        raise InputError.listing(source, problems or ["no observations"])
    groups, _, candidates, baseline, helper, features = map(np.array, zip(*rows, strict=True))
    inputs = np.column_stack([features, np.ones(len(rows))])
    return Table(header[5:], groups, candidates, baseline, helper, inputs)


def _trimmed(cells: Sequence[str]) -> list[str]:
    """Without the spaces and the empty last cells that a spreadsheet leaves."""
    trimmed = [cell.strip() for cell in cells]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return trimmed


def _observation(header: Sequence[str], cells: Sequence[str]) -> Observation:
    if len(cells) != len(header):
        raise ValueError(f"{len(cells)} cells, but the first line has {len(header)}")
    if not all(cells[:2]):
        raise ValueError("a row needs its group and its question")
    numbers = [_number(name, cell) for name, cell in zip(header[2:], cells[2:], strict=True)]
    for name, value in zip(LEADING_COLUMNS[2:], numbers[:3], strict=True):
        if not (value.is_integer() and 1 <= value <= min(numbers[0] + 1, 1e12)):
            raise ValueError(f"{name}: {value:g} is not a whole number from 1 to candidates + 1")
    candidates, baseline_rank, helper_rank = map(int, numbers[:3])
    return Observation(cells[0], cells[1], candidates, baseline_rank, helper_rank, numbers[3:])


def _number(column: str, cell: str) -> float:
    try:
        value = float(cell)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{column}: {cell!r} is not a number")
    return value
