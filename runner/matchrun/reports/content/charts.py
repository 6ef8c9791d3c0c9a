"""What the page's charts show: the trend, and the sweep over thresholds and over K."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from matchrun.options import one_point
from matchrun.plumbing.text import counted, shorten, some_of
from matchrun.reports.content.figures import has_figures, summary_cells
from matchrun.reports.content.result import Result
from matchrun.runs import Header, Run
from matchrun.scoring.cuts import Cuts
from matchrun.scoring.summary import Summary
from matchrun.store.trend import Trend, TrendPoint, trend

CHANGED, INCOMPLETE = "◆", "○"


class Column(NamedTuple):
    at: float
    tick: str
    name: str
    summary: Summary
    note: str = ""
    marks: str = ""
    """Signs that stand over the column, and that `note` spells out."""
    apart: bool = False
    """Whether it is off the axis' scale, so that no line leads from it."""
    prominent: bool = False
    """Whether its tick gets room on the axis before the others."""

    @property
    def cells(self) -> list[str]:
        return summary_cells(self.summary)


class LineChart(NamedTuple):
    title: str
    caption: str
    columns: Sequence[Column]
    """Two or more, from left to right."""
    current: int
    """Which column is the report itself."""
    setting: tuple[float, str] | None = None
    """The place and name of what is in force: the baseline, the threshold or K."""


def charts(result: Result) -> list[LineChart]:
    """Each covers the cases of the metric cards, and has a column with the cards' values."""
    if not has_figures(result):
        return []
    run = result.run
    cuts = Cuts(run.with_cases([outcome.case for outcome in result.answered]), result.options)
    found = [_trend(run, result)] if run.header else []
    found += [_by_threshold(cuts), _by_k(cuts)]
    return [chart for chart in found if len(chart.columns) > 1]


def _trend(run: Run, result: Result) -> LineChart:
    found = trend(run, result.outcomes, result.options)
    changes = ["", *(" ".join(_changes(*pair)) for pair in pairwise(found.points))]
    columns, baseline = [], None
    for place, (point, changed) in enumerate(zip(found.points, changes, strict=True)):
        columns.append(_column(place, point, changed, is_baseline=point.name == found.baseline))
        if point.name == found.baseline:
            baseline = place, "baseline"
    caption = " ".join(_about_the_trend(found, "".join(column.marks for column in columns)))
    return LineChart("Trend", caption, columns, len(columns) - 1, baseline)


def _about_the_trend(found: Trend, marks: str) -> Iterator[str]:
    stored = sum(not point.rescored for point in found.points)
    if stored < len(found.points) - 1:
        yield "Earlier runs are scored on this report's cases, by its labels and options."
    if stored:
        yield f"The oldest {counted(stored, 'run')} kept the figures of that day, to save time."
    if found.left_out:
        yield f"That would take too long for {counted(found.left_out, 'older run')}."
    if CHANGED in marks:
        yield f"{CHANGED} marks a change in the cases or in what was tested."
    if INCOMPLETE in marks:
        yield f"{INCOMPLETE} marks a run that lacks answers; its figures cover the other cases."


def _column(place: int, point: TrendPoint, changed: str, *, is_baseline: bool) -> Column:
    header, label = point.header, point.header.label
    facts = ["the baseline"] * is_baseline + ["as scored then"] * (not point.rescored)
    facts += [shorten(f"{key}={value}", 60) for key, value in header.meta.items()]
    lacking = f"No answer for {counted(point.unanswered, 'case')}." if point.unanswered else ""
    marks = {mark: text for mark, text in ((INCOMPLETE, lacking), (CHANGED, changed)) if text}
    return Column(
        at=place,
        tick=label or f"{header.started_at:%m-%d %H:%M}",
        name=f"{point.name} ({shorten(label, 200)})" if label else point.name,
        summary=point.summary,
        note=" ".join([some_of(facts, 4), *map(" ".join, marks.items())]).strip(),
        marks="".join(marks),
        prominent=bool(label),
    )


def _changes(before: TrendPoint, after: TrendPoint) -> Iterator[str]:
    if counts := after.case_changes:
        yield f"Cases: {', '.join(f'{count:,} {kind}' for kind, count in counts.items())}."
    old, new = (_what_was_tested(point.header) for point in (before, after))
    for key in old | new:
        if old.get(key) != new.get(key):
            was, now = (shorten(side.get(key, "(none)"), 40) for side in (old, new))
            yield f"{shorten(key, 40)}: {was} → {now}."


def _what_was_tested(header: Header) -> dict[str, str]:
    built_in = header.target.matcher
    return header.meta | ({"built-in matcher": built_in} if built_in else {})


def _by_threshold(cuts: Cuts) -> LineChart:
    """A cut at the current threshold drops answers that the cards count, so both are shown."""
    threshold = cuts.options["confidence_threshold"]
    span = [*cuts.floors, threshold]
    gap = max((max(span) - min(span)) / 6, one_point(cuts.options))
    uncut = cuts.at(None, cuts.top_k).summary
    columns = [Column(min(span) - gap, "no cut", "No cut, as in this report", uncut, apart=True)]
    for cut in cuts.floors:
        name = f"Cut at {cut:g}" + (", the current threshold" if cut == threshold else "")
        columns.append(Column(cut, f"{cut:g}", name, cuts.at(cut, cuts.top_k).summary))
    caption = (
        "A cut drops the commits under it, as a floor in the service would. "
        f"Those from {threshold:g} stay the confident ones."
    )
    title = f"By threshold, at K = {cuts.top_k}"
    return LineChart(title, caption, columns, 0, setting=(threshold, f"threshold {threshold:g}"))


def _by_k(cuts: Cuts) -> LineChart:
    columns = [
        Column(k, str(k), f"K = {k}" + (", as in this report" if k == cuts.top_k else ""), summary)
        for _, k, summary in cuts.over_k()
    ]
    caption = "Only the first K commits of each list count."
    setting = cuts.top_k, f"K = {cuts.top_k}"
    return LineChart("By K", caption, columns, cuts.top_k - 1, setting)
