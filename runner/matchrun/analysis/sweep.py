"""Which floor and which K would serve users best."""

from collections.abc import Sequence
from itertools import pairwise

from matchrun.plumbing.console import Cell, Page, styled
from matchrun.plumbing.files import JsonObject
from matchrun.reports.figures import summary_cells, summary_headings
from matchrun.scoring.metrics import main_metrics
from matchrun.scoring.sweep import Point, Sweep

MOST_THRESHOLDS = 9
_USUAL_KS = (1, 3, 10, 20)


def sweep_json(sweep: Sweep) -> JsonObject:
    return {
        "thresholds": sweep.thresholds,
        "largest_k": sweep.largest_k,
        "points": (
            {"threshold": point.threshold, "top_k": point.top_k, **point.summary.to_json()}
            for point in sweep.grid()
        ),
    }


def render(sweep: Sweep) -> str:
    """One table that fits a screen. The run as it was scored is its own row."""
    current = sweep.at(None, sweep.top_k)
    by_k, by_threshold = sweep.over_k(), sweep.over_thresholds()
    best = max([current, *by_threshold, *by_k], key=_merit)
    ks = {*range(1, 6)} if sweep.largest_k <= 5 else {*_USUAL_KS, 5, sweep.largest_k}
    rows = [p for p in by_k if p.top_k in ks or p in (current, best)] + _telling(by_threshold, best)

    page = Page()
    page.line(styled(sweep.run.name, bold=True))
    threshold = sweep.options["confidence_threshold"]
    page.line(
        f"With no cut, every stored commit counts, and those from {threshold:g} are confident."
    )
    if sweep.thresholds:
        page.line(
            "A cut drops the commits under it, as a floor in the service would. The data says "
            f"nothing under {sweep.thresholds[0]:g} or past K = {sweep.largest_k}."
        )
    else:
        page.line("No recommendation has a confidence, so there is no threshold to try.")
    page.table(
        ["Cut", "K", *summary_headings(), ""], (_row(point, current, best) for point in rows)
    )
    page.line(styled("The best passes the most cases. --json has every cut at every K.", "faint"))
    return str(page)


def _merit(point: Point) -> tuple[float, ...]:
    """The passes decide, and then each main metric in turn."""
    gains = (metric.gain(0, point.summary.value(metric) or 0) for metric in main_metrics())
    return point.summary.passed_cases, *gains


def _telling(points: Sequence[Point], best: Point) -> list[Point]:
    """Thresholds at which something changes, evenly thinned out, with the best among them."""
    steps = [*points[:1], *(b for a, b in pairwise(points) if a.summary != b.summary)]
    kept = {round(n * (len(steps) - 1) / (MOST_THRESHOLDS - 1)) for n in range(MOST_THRESHOLDS)}
    return [point for place, point in enumerate(steps) if place in kept or point == best]


def _row(point: Point, current: Point, best: Point) -> list[Cell]:
    marks = ", ".join(name for name, p in (("current", current), ("best", best)) if p == point)
    cut = "none" if point.threshold is None else f"from {point.threshold:g}"
    return [cut, str(point.top_k), *summary_cells(point.summary), styled(marks, "good", bold=True)]
