"""The metrics as people read them."""

from itertools import islice, repeat
from typing import NamedTuple

from matchrun.gate.verdict import Verdict
from matchrun.plumbing.text import counted, printable
from matchrun.reports.content.result import Result
from matchrun.scoring.diff import Diff
from matchrun.scoring.metrics import F1, Metric, Scale, main_metrics, rates_first
from matchrun.scoring.statistics import (
    ALPHA,
    FEWEST_MEETINGS,
    Flips,
    Interval,
    flipped_passes,
    intervals_of,
    paired_test,
)
from matchrun.scoring.summary import Summary, summarise, summarise_by_tag

NO_CHANGE = "=", "plain"


class Cell(NamedTuple):
    value: str
    change: str = ""
    tone: str = "plain"
    """Of the change: good, bad or plain."""
    p_value: str = ""


class Table(NamedTuple):
    headings: list[str]
    """The first stands over the names of the rows."""
    rows: list[tuple[str, list[Cell]]]
    total: int
    """How many rows it has uncut."""

    def cut_to(self, count: int) -> "Table":
        corner = self.headings[0] + (f" ({count} of {self.total:,})" if count < self.total else "")
        return Table([corner, *self.headings[1:]], self.rows[:count], self.total)


def figure(summary: Summary, metric: Metric) -> str:
    value = summary.value(metric)
    return "n/a" if value is None else format(value, ".3f" if metric.is_rate else ",")


def passed(summary: Summary) -> str:
    return f"{summary.passed_cases:,}/{summary.total_cases:,}"


def summary_headings() -> list[str]:
    return ["Passed", *(str(metric.heading) for metric in main_metrics())]


def summary_cells(summary: Summary) -> list[str]:
    """Goes under `summary_headings`."""
    return [passed(summary), *(figure(summary, metric) for metric in main_metrics())]


def has_figures(result: Result) -> bool:
    """An outage has none: they would describe the outage, and not the matcher."""
    return bool(result.answered) and not (result.stopped or result.is_on_another_scale)


def metric_table(result: Result) -> Table | None:
    """A change that covers other cases than the value does is given with its own two values."""
    if not has_figures(result):
        return None
    is_whole = not result.summary.error_cases
    summary = result.summary if is_whole else summarise(result.answered)
    value = "Value" if is_whole else f"On the {summary.total_cases:,} answered"
    headings = ["Metric", value, "Of", "95% interval"]
    diff = _compared(result)
    if diff:
        compared = f"On the {counted(len(diff.pairs), 'case')} compared"
        headings.append("Change" if diff.new_summary == summary else compared)
    rows, intervals = [], intervals_of(result.answered)
    for metric in rates_first():
        basis = _basis(summary, metric, intervals.get(metric.key))
        cells = [Cell(text) for text in (figure(summary, metric), *basis)]
        if diff:
            change, tone = _change(metric, diff, summary)
            cells.append(Cell("", change, _judged(tone, result)))
        rows.append((metric.name(result.options["top_k"]), cells))
    return Table(headings, rows, len(rows))


def tag_table(
    result: Result, most_rows: int | None = None, most_columns: int | None = None
) -> Table | None:
    """Worst first. As in `--json`, a case without an answer stays in every divisor."""
    if not (has_figures(result) and (now := summarise_by_tag(result.outcomes))):
        return None
    pairs = diff.pairs if (diff := _compared(result)) else []
    old, new = (summarise_by_tag(pair[side] for pair in pairs) for side in (0, 1))
    has_errors = any(summary.error_cases for summary in now.values())

    def badness(tag: str) -> tuple[float, ...]:
        before, after, f1 = (
            side[tag].value(F1) or 0 if tag in side else 0 for side in (old, new, now)
        )
        return -now[tag].error_cases / now[tag].total_cases, round(after - before, 9), f1

    def cells(tag: str) -> list[Cell]:
        summary = now[tag]
        changes = changes_of(old[tag], new[tag]).values() if tag in old else repeat(NO_CHANGE)
        passes, *rates = summary_cells(summary)
        if summary.error_cases == summary.total_cases:
            rates = ["n/a"] * len(rates)
        row = [
            Cell(value) if tone == "plain" else Cell(value, change, _judged(tone, result))
            for value, (change, tone) in zip([passes, *rates], changes, strict=False)
        ]
        return [row[0], *[Cell(f"{summary.error_cases:,}")] * has_errors, *row[1:]][:most_columns]

    passes, *rates = summary_headings()
    headings = [passes, *["No answer"] * has_errors, *rates][:most_columns]
    rows = [(printable(tag), cells(tag)) for tag in sorted(now, key=badness)[:most_rows]]
    return Table(["Tag", *headings], rows, len(now))


def _compared(result: Result) -> Diff | None:
    return result.lead.diff if result.lead and result.lead.diff.pairs else None


def _judged(tone: str, result: Result) -> str:
    return "plain" if result.verdict is Verdict.NO_VERDICT else tone


def _change(metric: Metric, diff: Diff, shown: Summary) -> tuple[str, str]:
    old, new = diff.old_summary, diff.new_summary
    change, tone = change_of(metric, old, new)
    if new == shown or change == "n/a":
        return change, tone
    return f"{figure(old, metric)} → {figure(new, metric)} ({change})", tone


def _basis(summary: Summary, metric: Metric, interval: Interval | None) -> tuple[str, str]:
    """The divisor and the interval."""
    part, whole = summary.ratios[metric.key]
    if not metric.has_interval:
        return (f"over {whole:,}" if metric.scale is Scale.MEAN else ""), ""
    return f"{part:,.0f}/{whole:,}", "{:.2f} to {:.2f}".format(*interval) if interval else ""


def changes_of(old: Summary, new: Summary) -> dict[str, tuple[str, str]]:
    """`change_of` for each of `summary_cells`, under `passed` and the metrics' keys."""
    gain = new.passed_cases - old.passed_cases
    passes = (f"{gain:+,}", "good" if gain > 0 else "bad") if gain else NO_CHANGE
    return {"passed": passes} | {m.key: change_of(m, old, new) for m in main_metrics()}


def change_of(metric: Metric, old: Summary, new: Summary) -> tuple[str, str]:
    """The difference, and its tone."""
    before, after = old.value(metric), new.value(metric)
    if before is None or after is None:
        return "n/a", "plain"
    if abs(after - before) < 1e-12:
        return NO_CHANGE
    tone = "good" if metric.gain(before, after) > 0 else "bad"
    return format(after - before, "+.3f" if metric.is_rate else "+,"), tone


def significance(result: Result, most: int | None = None) -> list[str]:
    """Whether the changes are real, in plain words. That of F1 comes first."""
    if not (has_figures(result) and (diff := _compared(result))):
        return []
    others = (metric for metric in main_metrics() if metric.is_rate and metric is not F1)
    lines = (_significance(metric, diff) for metric in (F1, None, *others))
    return list(islice(filter(None, lines), most))


def _significance(metric: Metric | None, diff: Diff) -> str | None:
    """Of the passes, where there is no metric. None if nothing changed."""
    name = metric.name(diff.options["top_k"]) if metric else "Passes"
    test = paired_test(metric, diff.pairs) if metric else flipped_passes(diff.pairs)
    reading = "unlikely to be chance" if test.p_value < ALPHA else "could be chance"
    if isinstance(test, Flips):
        total = diff.new_summary.ratios[metric.key].whole if metric else len(diff.pairs)
        if test.meetings < FEWEST_MEETINGS:
            reading = "the set is too small to tell so few changes from chance"
        moves = f"{test.lost:,} lost and {test.gained:,} gained of {total:,}"
        if test.meetings < test.lost + test.gained:
            moves += f", in {counted(test.meetings, 'meeting')}"
        return f"{name}: {moves}, {p_value(test.p_value)}: {reading}." if test.meetings else None
    change, tone = change_of(metric, diff.old_summary, diff.new_summary) if metric else NO_CHANGE
    interval = "(95%: {:+.3f} to {:+.3f})".format(*test.interval)
    said = f"{name}: {change} {interval}, {p_value(test.p_value)}: {reading}."
    return None if tone == "plain" else said


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"
