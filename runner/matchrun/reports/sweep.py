"""The metrics over thresholds and K."""

from itertools import pairwise

from matchrun.files import JsonObject
from matchrun.reports.console import Page, styled
from matchrun.reports.wording import summary_cells, summary_headings
from matchrun.scoring.sweep import Sweep


def sweep_json(sweep: Sweep) -> JsonObject:
    return {
        "thresholds": list(sweep.thresholds),
        "largest_k": sweep.largest_k,
        "points": [
            {"threshold": point.threshold, "top_k": point.top_k, **point.summary.to_json()}
            for point in sweep.grid()
        ],
    }


def render(sweep: Sweep, name: str) -> str:
    page = Page()
    page.line(styled(name, bold=True))
    if points := sweep.over_thresholds():
        page.line(
            f"No stored confidence is under {sweep.thresholds[0]}, and no list was asked to be "
            f"longer than {sweep.largest_k}: the data says nothing beyond those."
        )
        steps = [points[0], *(b for a, b in pairwise(points) if a.summary != b.summary)]
        page.table(
            [f"Threshold, at K = {sweep.top_k}", *summary_headings()],
            ([f"from {point.threshold}", *summary_cells(point.summary)] for point in steps),
        )
    else:
        page.line("No recommendation has a confidence, so there is no threshold to try.")
    page.table(
        ["K, with no cut", *summary_headings()],
        ([str(point.top_k), *summary_cells(point.summary)] for point in sweep.over_k()),
    )
    return str(page)
