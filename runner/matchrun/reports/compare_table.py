"""A comparison as people read it, in any format."""

from collections.abc import Iterator
from typing import NamedTuple

from matchrun.plumbing.text import counted, printable, shorten, some_of
from matchrun.reports import figures
from matchrun.reports.compare import Comparison, Row
from matchrun.reports.wording import TONES
from matchrun.scoring.metrics import main_metrics
from matchrun.scoring.statistics import ALPHA

LEGEND = (
    "Under each value is its change from the base. p is Holm-corrected over the runs of its "
    f"column; from {ALPHA} up, the change could be chance."
)


class Cell(NamedTuple):
    value: str
    change: str = ""
    tone: str = "plain"
    p_value: str = ""


class Line(NamedTuple):
    """One run's part of the table."""

    name: str
    verdict: str
    tone: str
    cells: list[Cell]
    """Under `headings`. A run without a verdict has none."""
    meta: str
    details: list[str]


def headings() -> list[str]:
    return [*figures.summary_headings(), "Won", "Lost"]


def title(comparison: Comparison) -> tuple[str, str]:
    """The title, and its tone."""
    return ("No verdict", "warn") if comparison.exit_code else ("Compared", "plain")


def headline(comparison: Comparison) -> str:
    base, *others = comparison.runs
    if base.no_verdict:
        return f"the base, {base.name}, cannot be judged, so nothing was compared"
    options, judged = comparison.options, sum(not row.no_verdict for row in others)
    cases = counted(len(comparison.compared), "case")
    text = (
        f"{counted(judged, 'run')} against {base.name}, on {cases}"
        f" at K = {options['top_k']} and a threshold of {options['confidence_threshold']:g}"
    )
    unjudged = [row.name for row in others if row.no_verdict]
    return f"{some_of(unjudged)} cannot be judged; {text}" if unjudged else text


def lines(comparison: Comparison) -> list[Line]:
    return [_line(row, is_base=row is comparison.runs[0]) for row in comparison.runs]


def _line(row: Row, *, is_base: bool) -> Line:
    verdict = "base" if is_base and row.diff else row.verdict.value
    meta = ", ".join(f"{key}={shorten(value, 60)}" for key, value in row.run.meta.items())
    details = [printable(detail) for detail in _details(row)]
    cells = list(_cells(row, is_base=is_base))
    return Line(row.name, verdict, TONES[row.verdict], cells, printable(meta), details)


def _cells(row: Row, *, is_base: bool) -> Iterator[Cell]:
    if row.diff is None:
        return
    old, new = row.diff.old_summary, row.diff.new_summary
    values = figures.summary_cells(new)
    if is_base:
        yield from map(Cell, [*values, "", ""])
        return
    gain = new.passed_cases - old.passed_cases
    changes = {"passed": (f"{gain:+,}", "good" if gain > 0 else "bad") if gain else ("=", "plain")}
    changes |= {metric.key: figures.change_of(metric, old, new) for metric in main_metrics()}
    for value, (key, (change, tone)) in zip(values, changes.items(), strict=True):
        is_tested = key in row.p_values and tone != "plain"
        yield Cell(value, change, tone, figures.p_value(row.p_values[key]) if is_tested else "")
    yield from (Cell(f"{len(ids):,}") for ids in (row.fixed, row.regressed))


def _details(row: Row) -> Iterator[str]:
    if row.no_verdict:
        yield f"No verdict: {row.no_verdict}"
    if row.regressed:
        yield f"Lost: {some_of(row.regressed)}"
    if row.diff and (drops := row.diff.drift.drops):
        names = (drop.metric.name(row.diff.options["top_k"]) for drop in drops)
        yield f"Dropped by more than a gate allows: {some_of(names)}"
    if row.fixed:
        yield f"Won: {some_of(row.fixed)}"
    if header := row.run.header:
        yield f"Run {row.run.path.stem} of {header.target.description}"


def notices(comparison: Comparison) -> list[str]:
    """What a reader must know to take the table rightly."""
    return [printable(notice) for notice in _notices(comparison)] if comparison.compared else []


def _notices(comparison: Comparison) -> Iterator[str]:
    rows, options = [row for row in comparison.runs if row.diff], comparison.options
    if left_out := comparison.left_out:
        yield (
            f"{counted(len(left_out), 'case')} left out, which not every run asked in the same "
            f"words and answered: {some_of(left_out)}."
        )
    labels = {case.case_id: case for case in comparison.reference.cases}
    own = (case for row in rows for case in row.run.cases if case.case_id in labels)
    if relabelled := {c.case_id for c in own if not c.is_labelled_like(labels[c.case_id])}:
        yield f"One set of labels scores all. Some had others for {some_of(sorted(relabelled))}."
    recorded = [(row.name, header.options) for row in rows if (header := row.run.header)]
    for key, value in options.items():
        if others := [f"{n} {o.get(key)}" for n, o in recorded if o.get(key) != value]:
            yield f"All are scored with {key} {value}, though they ran with: {some_of(others)}."
    if len(repeats := {row.run.repeat for row in rows}) > 1:
        yield f"The repeats differ, so the first {counted(min(repeats), 'answer')} of a case count."
    for row in rows:
        outcomes = [new for _, new in row.diff.pairs] if row.diff else []
        if weak := sum(o.rank is not None and not o.grade.confident[o.rank - 1] for o in outcomes):
            yield f"The recall of {row.name} counts {counted(weak, 'hit')} under the threshold."
    paths = [row.run.path.resolve() for row in rows]
    if twice := [row.name for row, path in zip(rows, paths, strict=True) if paths.count(path) > 1]:
        yield f"One run is named more than once: {some_of(twice)}."
