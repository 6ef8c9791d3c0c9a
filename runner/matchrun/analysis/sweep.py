"""Which floor and which K would serve users best."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from matchrun.cases.selection import Split
from matchrun.plumbing.console import page, styled, table
from matchrun.plumbing.files import JsonObject
from matchrun.reports.content.figures import changes_of, figure, passed
from matchrun.scoring.cuts import Cuts, Point
from matchrun.scoring.metrics import F1, Metric, Scale, main_metrics

MOST_FLOORS = 9
_USUAL_KS = (1, 3, 5, 10, 20)


@dataclass(frozen=True, repr=False)
class Sweep:
    """What `sweep` returns. `str(sweep)` is the table for a terminal."""

    cuts: Cuts
    split: Split

    @cached_property
    def current(self) -> Point:
        """The cut at the threshold, at the run's K. Each change is counted from it."""
        threshold = self.cuts.options["confidence_threshold"]
        return self.cuts.at(threshold if self.cuts.floors else None, self.cuts.top_k)

    @cached_property
    def best(self) -> Point:
        """By F1, of every floor at every K. Of equals, it is the nearest to `current`."""
        sums, (now, now_k, _) = self.cuts.f1_sums(), self.current

        def merit(cut: tuple[float | None, int]) -> tuple[float, ...]:
            floor, top_k = cut
            return sums[cut], -abs(top_k - now_k), -abs((floor or 0) - (now or 0))

        return self.cuts.at(*max(sums, key=merit))

    def to_json(self) -> JsonObject:
        """What the command prints under `--json`."""
        return {
            "thresholds": self.cuts.floors,
            "largest_k": self.cuts.largest_k,
            "apart": self.split.to_json(),
            "current": _to_json(self.current),
            "best": _to_json(self.best),
            "points": [_to_json(point) for point in self.cuts.grid()],
        }

    def lines(self) -> Iterator[str]:
        """One table that fits a screen."""
        yield styled(self.cuts.run.name, bold=True)
        yield from (self._about_cuts(), *self.split.notices(), "")
        headings = ["Cut", "K", "F1", "+/-", "Passed", "+/-", *(str(m.heading) for m in _traded())]
        yield from table(headings, map(self._row, self._telling_points()))
        yield styled(_LEGEND, "faint")

    def _about_cuts(self) -> str:
        if not (floors := self.cuts.floors):
            return "No recommendation has a confidence, so there is no floor to try."
        return (
            "A cut drops the commits under it, as a floor in the service would, and those from "
            f"{self.current.floor:g} stay the confident ones. The data says nothing under "
            f"{floors[0]:g} or past K = {self.cuts.largest_k}."
        )

    def _telling_points(self) -> list[Point]:
        """Floors at which something changes, evenly thinned out, and then other values of K."""
        cuts, current = self.cuts, self.current
        by_floor = (cuts.at(floor, cuts.top_k) for floor in cuts.floors)
        steps = [next(alike) for _, alike in groupby(by_floor, lambda point: point.summary)]
        kept = {round(n * (len(steps) - 1) / (MOST_FLOORS - 1)) for n in range(MOST_FLOORS)}
        peak = max(steps, key=lambda point: point.summary.value(F1) or 0, default=current)
        ks = [k for k in cuts.ks if cuts.largest_k <= 5 or k in (*_USUAL_KS, cuts.largest_k)]
        points = [
            cuts.at(None, cuts.top_k),
            *(point for place, point in enumerate(steps) if place in kept),
            *(cuts.at(current.floor, top_k) for top_k in ks),
            peak,
            current,
            self.best,
        ]
        return sorted(
            {point[:2]: point for point in points}.values(),
            key=lambda p: (p.top_k != cuts.top_k, p.top_k, p.floor is not None, p.floor),
        )

    def _row(self, point: Point) -> list[str]:
        marked = {"current": self.current, "best": self.best}
        marks = ", ".join(name for name, other in marked.items() if other == point)
        cut = "none" if point.floor is None else f"{point.floor:g}"
        summary, changes = point.summary, changes_of(self.current.summary, point.summary)
        return [
            styled(f"{cut} {marks}".strip(), bold=bool(marks)),
            str(point.top_k),
            *(figure(summary, F1), styled(*changes[F1.key])),
            *(passed(summary), styled(*changes["passed"])),
            *(figure(summary, metric) for metric in _traded()),
        ]

    def __str__(self) -> str:
        return page(self.lines())

    def __repr__(self) -> str:
        return f"<Sweep of {self.cuts.run.name}>"


_LEGEND = (
    "The best has the highest F1 on these cases; `matchrun tune` tests whether a gain holds on "
    "others. --json has every cut at every K."
)


def _traded() -> list[Metric]:
    """What a cut trades against each other. It reorders nothing, so the rest says little."""
    return [metric for metric in main_metrics() if metric.scale is not Scale.MEAN]


def _to_json(point: Point) -> JsonObject:
    return {"threshold": point.floor, "top_k": point.top_k, **point.summary.to_json()}
