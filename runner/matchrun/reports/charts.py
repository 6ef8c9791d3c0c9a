"""The geometry of a line chart of the four rates. The template draws it."""

from collections.abc import Sequence
from typing import NamedTuple

from matchrun.scoring.metrics import Metric, main_metrics

WIDTH, HEIGHT = 360, 190
LEFT, RIGHT, TOP, BOTTOM = 34, 336, 10, 164
_MOST_TICKS = 5


class Column(NamedTuple):
    tick: str
    description: str
    rates: Sequence[float | None]
    """In the order of `charted_metrics`."""


class Dot(NamedTuple):
    x: float
    y: float
    tooltip: str


class Chart(NamedTuple):
    title: str
    series: list[list[Dot]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def charted_metrics() -> list[Metric]:
    return [metric for metric in main_metrics() if metric.is_rate]


def line_chart(title: str, columns: Sequence[Column]) -> Chart:
    """Needs two columns or more. The y axis is always 0 to 1, so that charts compare."""
    last = len(columns) - 1
    xs = [round(LEFT + (RIGHT - LEFT) * i / last, 1) for i in range(len(columns))]
    series = [
        [
            Dot(x, _y(value), f"{column.description}: {metric.name()} {value:.3f}")
            for x, column in zip(xs, columns, strict=True)
            if (value := column.rates[number]) is not None
        ]
        for number, metric in enumerate(charted_metrics())
    ]
    ticked = sorted({round(last * i / (_MOST_TICKS - 1)) for i in range(_MOST_TICKS)})
    x_ticks = [(xs[i], columns[i].tick) for i in ticked]
    return Chart(title, series, x_ticks, [(_y(i / 4), f"{i / 4:g}") for i in range(5)])


def _y(value: float) -> float:
    return round(BOTTOM - (BOTTOM - TOP) * value, 1)
