"""What was seen of each question with and without the helper, and the CSV file that holds it."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import write_new
from matchrun.plumbing.tables import Table, as_text, from_text, parse_table
from matchrun.plumbing.text import counted, normalise, some_of
from matchrun.study.features import BUILT_IN_FEATURES

RANK_COLUMNS = ("baseline_rank", "helper_rank")
REQUIRED_COLUMNS = ("group", "question", "candidates", *RANK_COLUMNS)
NO_MATCH_COLUMNS = ("baseline_false_positive", "helper_false_positive")
MEETING_COLUMN = "meeting_group"

_MOST_CANDIDATES = 10**12
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER_LIKE = re.compile(r"[-+]?[.,]?\d|(true|false)$", re.IGNORECASE)
_TRUTH_VALUES = {"false": "0", "true": "1"}


class Question(NamedTuple):
    """A question that has an answer. A miss has the rank after the last candidate."""

    group: str
    question: str
    candidates: int
    baseline_rank: int
    helper_rank: int
    features: Mapping[str, float]
    meeting_group: str = ""
    """Rows that share one are one unit in every test and interval."""


class NoMatchCase(NamedTuple):
    """A question that has no answer, so that any confident one is a false positive."""

    group: str
    """May be empty, since no head is trained on these."""
    question: str
    baseline_false_positive: bool
    helper_false_positive: bool
    features: Mapping[str, float]
    meeting_group: str = ""


Observation = Question | NoMatchCase


def group_key(name: str) -> str:
    """Equal for names that differ only in letter case, Unicode form or spacing."""
    return normalise(name.casefold())


def write_observations(path: Path, observations: Sequence[Observation]) -> str:
    """Write a new CSV file, and return what it holds, as in `40 questions in 3 groups`."""
    write_new(path, to_csv(observations))
    questions = [row for row in observations if isinstance(row, Question)]
    groups = {group_key(row.group) for row in questions}
    held = f"{counted(len(questions), 'question')} in {counted(len(groups), 'group')}"
    no_match = len(observations) - len(questions)
    return f"{held}, and {counted(no_match, 'no-match case')}" if no_match else held


def to_csv(observations: Sequence[Observation]) -> str:
    """The text of the file. It has the optional columns only if a row needs them."""
    columns = [*REQUIRED_COLUMNS, *observations[0].features]
    if any(isinstance(row, NoMatchCase) for row in observations):
        columns += NO_MATCH_COLUMNS
    if any(row.meeting_group for row in observations):
        columns.append(MEETING_COLUMN)
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for row in observations:
        cells = row._asdict()
        cells |= {name: f"{value:.6g}" for name, value in cells.pop("features").items()}
        cells |= {name: int(cells[name]) for name in NO_MATCH_COLUMNS if name in cells}
        cells |= {name: as_text(cells[name]) for name in ("group", "question", MEETING_COLUMN)}
        writer.writerow(cells)
    return text.getvalue()


def from_csv(
    raw: bytes, source: object, *, encoding: str | None = None, sheet: str | None = None
) -> list[Observation]:
    """The rows of a file as `parse_table` reads it. Raises `InputError` with every problem."""
    table = parse_table(raw, source, REQUIRED_COLUMNS, encoding=encoding, sheet=sheet)
    features = _feature_names(table)
    if not features:
        raise InputError(f"{source}: needs a feature, in a column of its own")
    rows, problems = [], []
    for line, cells in table.rows:
        try:
            rows.append(_Cells(cells, table.separator).observation(features))
        except ValueError as error:
            problems.append(f"line {line}: {error}")
    uses = Counter((group_key(row.group), row.question) for row in rows)
    if repeated := [question for (_, question), count in uses.items() if count > 1]:
        problems.append(f"question: repeated in its group: {some_of(repeated)}")
    if problems or not any(isinstance(row, Question) for row in rows):
        raise InputError.listing(source, problems or ["no question with ranks"])
    return rows


def _feature_names(table: Table) -> list[str]:
    """In an order of their own: the initial weights follow it, and the file's must not matter."""
    known = {*REQUIRED_COLUMNS, *NO_MATCH_COLUMNS, MEETING_COLUMN, *BUILT_IN_FEATURES}
    added = table.columns.keys() - known
    # A column without one number holds notes. One with any is a feature, and is checked in full.
    numeric = [name for name in added if any(_NUMBER_LIKE.match(r.cells[name]) for r in table.rows)]
    return [name for name in BUILT_IN_FEATURES if name in table.columns] + sorted(numeric)


class _Cells(NamedTuple):
    """One row. Each method raises `ValueError` with the column and what is wrong in it."""

    cells: Mapping[str, str]
    separator: str | None

    def observation(self, feature_names: Sequence[str]) -> Observation:
        group, question = (from_text(self.cells[name]) for name in ("group", "question"))
        meeting = from_text(self.cells.get(MEETING_COLUMN, ""))
        no_match = any(map(self.cells.get, NO_MATCH_COLUMNS))
        if not (question and (group or no_match)):
            raise ValueError("a row needs its group and its question")
        features = {name: self.number(name) for name in feature_names}
        if no_match:
            if any(map(self.cells.get, RANK_COLUMNS)):
                raise ValueError(
                    "a row has ranks or, as a no-match case, false positives; not both"
                )
            without_helper, with_helper = map(self.flag, NO_MATCH_COLUMNS)
            return NoMatchCase(group, question, without_helper, with_helper, features, meeting)
        candidates = self.whole_number("candidates", _MOST_CANDIDATES)
        baseline, helper = (self.whole_number(name, candidates + 1) for name in RANK_COLUMNS)
        return Question(group, question, candidates, baseline, helper, features, meeting)

    def number(self, column: str) -> float:
        cell = self.cells.get(column, "")
        if "," in cell and self.separator != ";":
            self._refuse_thousands(column)
        try:
            value = float(_TRUTH_VALUES.get(cell.lower(), cell.replace(",", ".")))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ValueError(f"{column}: {cell!r} is not a number")
        return value

    def whole_number(self, column: str, most: int) -> int:
        self._refuse_thousands(column)
        value = self.number(column)
        if not (value.is_integer() and 1 <= value <= most):
            raise ValueError(f"{column}: {value:g} is not a whole number from 1 to {most:,}")
        return int(value)

    def flag(self, column: str) -> bool:
        if (value := self.number(column)) not in (0, 1):
            raise ValueError(f"{column}: {value:g} is neither 0 nor 1")
        return bool(value)

    def _refuse_thousands(self, column: str) -> None:
        if _MAYBE_THOUSANDS.fullmatch(cell := self.cells[column]):
            raise ValueError(
                f"{column}: {cell!r} could hold a decimal mark or a thousands separator; "
                "save numbers plainly, as in 1234 or 0.5"
            )
