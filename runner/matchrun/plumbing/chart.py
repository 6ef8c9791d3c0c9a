"""The one writer of SVG charts. The same calls give the same bytes."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

Point = tuple[float, float]
"""In the units of the data."""

Tick = tuple[float, str]
"""A value on an axis, and its label."""


class Axis(NamedTuple):
    """Lays the values from `low` to `high` over the pixels from `start` to `end`."""

    low: float
    high: float
    start: int
    end: int

    def place(self, value: float) -> float:
        offset = (self.end - self.start) * (value - self.low) / (self.high - self.low)
        return round(self.start + offset, 1)


class Chart:
    """Keywords become SVG attributes: `stroke_width` is `stroke-width`, and `class_` is `class`.

    The picture needs no stylesheet, but a page's stylesheet overrides its colours.
    """

    def __init__(self, width: int, height: int, x: Axis, y: Axis, **attributes: object) -> None:
        self.x, self.y = x, y
        frame = {"xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {width} {height}"}
        self._svg = Element("svg", frame | _spelt(attributes))

    def draw(self, tag: str, text: str | None = None, /, **attributes: object) -> None:
        """Any element, placed in pixels."""
        SubElement(self._svg, tag, _spelt(attributes)).text = text

    def axes(self, x_ticks: Sequence[Tick], y_ticks: Sequence[Tick]) -> None:
        """The labels of both axes, and a grid line for each of `y_ticks`."""
        for across, up in zip_longest(x_ticks, y_ticks):
            if up:
                y = self.y.place(up[0])
                self.draw("line", x1=self.x.start, x2=self.x.end, y1=y, y2=y, stroke="#dde1e7")
                self.draw("text", up[1], x=self.x.start - 14, y=y + 4, text_anchor="end")
            if across:
                x = self.x.place(across[0])
                self.draw("text", across[1], x=x, y=self.y.start + 18, text_anchor="middle")

    def dots(self, points: Iterable[Point], **attributes: object) -> None:
        for x, y in points:
            self.draw("circle", cx=self.x.place(x), cy=self.y.place(y), **attributes)

    def line(self, points: Iterable[Point], **attributes: object) -> None:
        placed = " ".join(f"{self.x.place(x)},{self.y.place(y)}" for x, y in points)
        self.draw("polyline", points=placed, fill="none", **attributes)

    def upright(self, at: float, **attributes: object) -> None:
        """A line through the whole height of the plot."""
        x = self.x.place(at)
        self.draw("line", x1=x, x2=x, y1=self.y.start, y2=self.y.end, **attributes)

    def to_svg(self) -> str:
        """With all text escaped, so it is safe both as a file and inside a page."""
        indent(self._svg)
        return tostring(self._svg, encoding="unicode") + "\n"


def _spelt(attributes: dict[str, object]) -> dict[str, str]:
    return {name.rstrip("_").replace("_", "-"): str(value) for name, value in attributes.items()}
