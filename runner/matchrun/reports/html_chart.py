"""A line chart of the passes and the main rates, with the table that the page reads it out from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from unicodedata import east_asian_width

from matchrun.plumbing.chart import Axis, Chart, Point, Tick
from matchrun.plumbing.text import printable
from matchrun.reports.figures import summary_cells, summary_headings
from matchrun.scoring.metrics import main_metrics
from matchrun.scoring.summary import Summary

MARK = "◆"

_WIDTH, _LEFT, _RIGHT = 360, 42, 328
_HEIGHT, _TOP, _BOTTOM = 196, 22, 172
_LETTER_WIDTH = 6.5
_MOST_DOTS = 25
_COLOURS = 7  # As many as charts.css has, beside the passes' own.


class Column(NamedTuple):
    at: float
    tick: str
    name: str
    summary: Summary
    note: str = ""
    mark: str = ""
    """What changed since the column before."""
    apart: bool = False
    """Whether it is off the axis' scale, so that no line leads from it."""
    prominent: bool = False
    """Whether its tick gets room on the axis before the others."""


class Row(NamedTuple):
    across: float
    """Where the column is, as a share of the picture's width."""
    name: str
    note: str
    cells: list[str]


@dataclass(frozen=True)
class LineChart:
    title: str
    caption: str
    columns: Sequence[Column]
    """Two or more, from left to right."""
    current: int
    """Which column is the report itself."""
    setting: Tick | None = None
    """The place and name of the value that is in force."""

    def legend(self) -> list[tuple[str, str]]:
        """The heading of each of a row's cells, and the class of its line if it has one."""
        drawn = [True, *(metric.is_rate for metric in main_metrics())]
        return [
            (heading, _series_class(number) if drawn[number] else "")
            for number, heading in enumerate(summary_headings())
        ]

    def rows(self) -> list[Row]:
        return [
            Row(
                round(self._x.place(column.at) / _WIDTH, 4),
                column.name,
                f"{column.note} {MARK} {column.mark}".strip() if column.mark else column.note,
                summary_cells(column.summary),
            )
            for column in self.columns
        ]

    def svg(self) -> str:
        """The y axis is always 0 to 1, so that charts compare."""
        chart = Chart(_WIDTH, _HEIGHT, self._x, Axis(0, 1, _BOTTOM, _TOP), aria_hidden="true")
        chart.axes(self._ticks(), [(step / 4, f"{step / 4:g}") for step in range(5)])
        above = {"y": _TOP - 8, "text_anchor": "middle"}
        for column in self.columns:
            if column.mark:
                chart.draw("text", MARK, x=self._x.place(column.at), class_="mark", **above)
        if self.setting:
            at, name = self.setting
            chart.upright(at, class_="setting")
            chart.draw("text", name, x=self._x.place(at), class_="setting", **above)
        series = zip(*(_rates(column.summary) for column in self.columns), strict=True)
        for number, values in enumerate(series):
            for stretch in self._stretches(values):
                chart.line(stretch, class_=_series_class(number))
                if len(stretch) <= _MOST_DOTS:
                    chart.dots(stretch, r=2, class_=_series_class(number))
        return chart.to_svg()

    @cached_property
    def _x(self) -> Axis:
        places = [column.at for column in self.columns]
        places += [self.setting[0]] if self.setting else []
        return Axis(min(places), max(places), _LEFT, _RIGHT)

    def _ticks(self) -> list[Tick]:
        """Both ends, and as many between them as fit."""

        def fit(one: Column, other: Column) -> bool:
            needed = (_letters(one.tick) + _letters(other.tick)) * _LETTER_WIDTH / 2 + 10
            return abs(self._x.place(one.at) - self._x.place(other.at)) >= needed

        first, *between, last = self.columns
        kept = [first, last]
        for column in sorted(between, key=lambda column: not column.prominent):
            if all(fit(column, other) for other in kept):
                kept.append(column)
        return [(column.at, printable(column.tick)) for column in kept]

    def _stretches(self, values: Sequence[float | None]) -> Iterator[list[Point]]:
        """A line breaks where a value is missing, since bridging the gap would invent one."""
        stretch: list[Point] = []
        for column, value in zip(self.columns, values, strict=True):
            if value is not None:
                stretch.append((column.at, value))
            if stretch and (value is None or column.apart or column is self.columns[-1]):
                yield stretch
                stretch = []


def _letters(text: str) -> int:
    """A Korean syllable is as wide as two."""
    return sum(2 if east_asian_width(letter) == "W" else 1 for letter in text)


def _rates(summary: Summary) -> list[float | None]:
    passed = summary.passed_cases / summary.total_cases if summary.total_cases else None
    return [passed, *(summary.value(metric) for metric in main_metrics() if metric.is_rate)]


def _series_class(number: int) -> str:
    return f"series-{(number - 1) % _COLOURS + 1}" if number else "series-passed"
