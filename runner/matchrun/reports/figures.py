"""The metrics as people read them."""

from collections.abc import Iterator
from typing import NamedTuple

from matchrun.gate.verdict import Verdict
from matchrun.plumbing.text import counted
from matchrun.reports.report import Report
from matchrun.scoring.diff import Diff
from matchrun.scoring.metrics import METRICS, Metric, Scale, main_metrics, rates_first
from matchrun.scoring.statistics import ALPHA, FEWEST_MEETINGS, Flips, Interval, intervals_of
from matchrun.scoring.summary import Summary, summarise, summarise_by_tag


class MetricRow(NamedTuple):
    name: str
    value: str
    divisor: str
    interval: str
    change: str
    tone: str
    """Of the change: good, bad or plain."""


class MetricTable(NamedTuple):
    headings: list[str]
    rows: list[MetricRow]


def figure(summary: Summary, metric: Metric) -> str:
    value = summary.value(metric)
    return "n/a" if value is None else format(value, ".3f" if metric.is_rate else ",")


def summary_headings() -> list[str]:
    return ["Passed", *(str(metric.heading) for metric in main_metrics())]


def summary_cells(summary: Summary) -> list[str]:
    """Goes under `summary_headings`."""
    passed = f"{summary.passed_cases:,}/{summary.total_cases:,}"
    return [passed, *(figure(summary, metric) for metric in main_metrics())]


def has_figures(report: Report) -> bool:
    """An outage has none: they would describe the outage, and not the matcher."""
    return bool(report.answered) and not (report.stopped or report.is_on_another_scale)


def tag_summaries(report: Report) -> dict[str, Summary]:
    return summarise_by_tag(report.answered) if has_figures(report) else {}


def metric_table(report: Report) -> MetricTable | None:
    """A change that covers other cases than the value does is given with its own two values."""
    if not has_figures(report):
        return None
    is_whole = report.answered is report.outcomes
    summary = report.summary if is_whole else summarise(report.answered)
    value = "Value" if is_whole else f"On the {summary.total_cases:,} answered"
    headings = [value, "Of", "95% interval"]
    diff = report.leading_diff if report.leading_diff and report.leading_diff.pairs else None
    if diff:
        compared = f"On the {counted(len(diff.pairs), 'case')} compared"
        headings.append("Change" if diff.new_summary == summary else compared)
    rows, intervals = [], intervals_of(report.answered)
    for metric in rates_first():
        change, tone = _change(metric, diff, summary) if diff else ("", "plain")
        tone = "plain" if report.verdict is Verdict.NO_VERDICT else tone
        name = metric.name(report.options["top_k"])
        basis = _basis(summary, metric, intervals.get(metric.key))
        rows.append(MetricRow(name, figure(summary, metric), *basis, change, tone))
    return MetricTable(headings, rows)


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


def change_of(metric: Metric, old: Summary, new: Summary) -> tuple[str, str]:
    """The difference, and its tone."""
    before, after = old.value(metric), new.value(metric)
    if before is None or after is None:
        return "n/a", "plain"
    if abs(after - before) < 1e-12:
        return "=", "plain"
    tone = "good" if metric.gain(before, after) > 0 else "bad"
    return format(after - before, "+.3f" if metric.is_rate else "+,"), tone


def significance_lines(report: Report) -> list[str]:
    """Whether the change is real, in plain words."""
    diff = report.leading_diff
    return list(_significance_lines(diff)) if diff and has_figures(report) else []


def _significance_lines(diff: Diff) -> Iterator[str]:
    for key, test in diff.significance.items():
        metric = METRICS.get(key)
        name = metric.name(diff.options["top_k"]) if metric else "Passes"
        reading = "unlikely to be chance" if test.p_value < ALPHA else "could be chance"
        if isinstance(test, Flips):
            total = diff.new_summary.ratios[key].whole if metric else len(diff.pairs)
            if test.meetings < FEWEST_MEETINGS:
                reading = "the set is too small to tell so few changes from chance"
            if test.lost or test.gained:
                moves = f"{test.lost:,} lost and {test.gained:,} gained of {total:,}"
                if test.meetings < test.lost + test.gained:
                    moves += f", in {counted(test.meetings, 'meeting')}"
                yield f"{name}: {moves}, {p_value(test.p_value)}: {reading}."
        elif metric:
            change, tone = change_of(metric, diff.old_summary, diff.new_summary)
            if tone == "plain":
                continue
            low, high = test.interval
            interval = f" (95%: {low:+.3f} to {high:+.3f})"
            yield f"{name}: {change}{interval}, {p_value(test.p_value)}: {reading}."


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"
