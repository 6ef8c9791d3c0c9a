"""The sentences and figures that every report for people shares."""

from typing import NamedTuple

from matchrun.gate.assessment import Assessment, Verdict
from matchrun.scoring.diff import Diff, Kind
from matchrun.scoring.metrics import METRICS, RATES, Summary
from matchrun.scoring.statistics import ALPHA, wilson_interval
from matchrun.text import counted

TONES: dict[str, str] = {
    Verdict.NO_VERDICT: "warn",
    Verdict.GATE_NOT_APPLIED: "warn",
    Verdict.FAIL: "bad",
    Verdict.REGRESSED: "bad",
    Verdict.PASS: "good",
    Verdict.IMPROVED: "good",
    Verdict.NO_REGRESSION: "good",
    Verdict.SCORED: "plain",
}
_NAMES = (
    "Recall@{k}",
    "Precision@{k}",
    "MRR",
    "No-match accuracy",
    "False positives",
    "Confident false positives",
    "Distractor hits",
)
_FLIPS_FOR_SIGNIFICANCE = 6  # The least n with 2 / 2**n under ALPHA.


class MetricRow(NamedTuple):
    name: str
    value: str
    divisor: str
    interval: str
    delta: str
    tone: str
    """Of the delta: good, bad or plain."""


def metric_name(metric: str, top_k: int | str = "K") -> str:
    return _NAMES[METRICS.index(metric)].format(k=top_k)


def rate(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}"


def figure(summary: Summary, metric: str) -> str:
    if metric not in RATES:
        return f"{summary.counts[metric]:,}"
    return rate(summary.rate(metric))


def summary_cells(summary: Summary) -> list[str]:
    """Goes under `summary_headings`."""
    passed = f"{summary.passed_cases:,}/{summary.total_cases:,}"
    return [passed, *(figure(summary, metric) for metric in (*RATES, "false_positive_count"))]


def summary_headings() -> list[str]:
    return ["Passed", "Recall", "Precision", "MRR", "No-match", "False pos."]


def headline(assessment: Assessment) -> str:
    """What follows the verdict's word."""
    summary, diff = assessment.summary, assessment.diff
    parts = [f"{summary.passed_cases:,} of {counted(summary.total_cases, 'case')} pass"]
    if summary.error_cases:
        parts.append(f"{summary.error_cases:,} without an answer")
    if diff and diff.pairs:
        regressed, fixed = (len(diff.of_kind(kind)) for kind in (Kind.REGRESSED, Kind.FIXED))
        parts.append(f"{regressed:,} regressed and {fixed:,} fixed since {assessment.previous}")
    return "; ".join(parts)


def reasons(assessment: Assessment) -> list[str]:
    """Why the verdict is not a plain pass."""
    lines = [f"the run stopped: {assessment.stopped}"] if assessment.stopped else []
    if unanswered := assessment.unanswered:
        lines.append(f"no answer for {counted(len(unanswered), 'case')}")
    if gate := assessment.gate:
        lines += [*gate.obstacles, *gate.failures]
    since = assessment.failing_since.items()
    return lines + [f"{case_id} has been failing since {run}" for case_id, run in since]


def notices(assessment: Assessment) -> list[str]:
    """What a reader must know to take the figures rightly."""
    lines = []
    if assessment.every_list_is_empty:
        ids = ", ".join(map(str, assessment.recording.repository_ids))
        lines.append(
            f"Every list is empty. Check the repository id{f' ({ids})' if ids else ''}, "
            "and that the service's index holds that repository's commits."
        )
    if assessment.verdict is Verdict.PASS and assessment.has_regressions:
        lines.append("Cases regressed that the gate does not cover.")
    if (header := assessment.header) and header.selection:
        lines.append("The run was filtered, so it says nothing of the other cases.")
    if diff := assessment.diff:
        if len({k for k in (*diff.asked_k, diff.rules.top_k) if k}) > 1:
            old, new = (f"K = {k}" if k else "an unknown K" for k in diff.asked_k)
            lines.append(
                f"The old side asked for {old} and the new for {new}, "
                f"so the diff uses K = {diff.rules.top_k}."
            )
        if len(set(diff.repeats)) > 1:
            lines.append(
                "The old side has --repeat {} and the new --repeat {}, ".format(*diff.repeats)
                + f"so the diff uses the first {counted(min(diff.repeats), 'answer')} of each case."
            )
        if len(diff.pairs) < len(diff.changes):
            lines.append(f"The changes cover the {counted(len(diff.pairs), 'case')} compared.")
    return lines


def metric_rows(assessment: Assessment) -> list[MetricRow]:
    summary, rows = assessment.summary, []
    for metric in METRICS:
        divisor = interval = ""
        if metric == "mean_reciprocal_rank":
            divisor = f"over {summary.rates[metric].whole:,}"
        elif ratio := summary.rates.get(metric):
            divisor = f"{ratio.part:,}/{ratio.whole:,}"
            interval = "{:.2f} to {:.2f}".format(*wilson_interval(*ratio)) if ratio.whole else ""
        name = metric_name(metric, assessment.rules.top_k)
        change = _delta(assessment.diff, metric)
        rows.append(MetricRow(name, figure(summary, metric), divisor, interval, *change))
    return rows


def _delta(diff: Diff | None, metric: str) -> tuple[str, str]:
    if diff is None or not diff.pairs:
        return "", "plain"
    if not (diff.old_summary.is_defined(metric) and diff.new_summary.is_defined(metric)):
        return "n/a", "plain"
    delta = diff.delta(metric)
    if abs(delta) < 1e-12:
        return "=", "plain"
    is_rate = metric in RATES
    tone = "good" if (delta > 0) == is_rate else "bad"
    return format(delta, "+.3f" if is_rate else "+,"), tone


def significance_lines(diff: Diff | None) -> list[str]:
    """Whether the change is real, in plain words."""
    if diff is None:
        return []
    tests, lines = diff.significance, []
    match_cases = diff.new_summary.rates["recall_at_k"].whole
    for name, flips, total in (
        ("Passes", tests.passed, len(diff.pairs)),
        ("Recall", tests.recall_at_k, match_cases),
    ):
        if flips.lost or flips.gained:
            reading = _reading(flips.p_value)
            if flips.lost + flips.gained < _FLIPS_FOR_SIGNIFICANCE:
                reading = "the set is too small to tell so few changes from chance"
            lines.append(
                f"{name}: {flips.lost:,} lost and {flips.gained:,} gained of {total:,}, "
                f"{_p(flips.p_value)}: {reading}."
            )
    for metric, test in (
        ("mean_reciprocal_rank", tests.mean_reciprocal_rank),
        ("precision_at_k", tests.precision_at_k),
    ):
        if any(test.interval):
            low, high = test.interval
            lines.append(
                f"{metric_name(metric, diff.rules.top_k)}: {diff.delta(metric):+.3f} "
                f"(95%: {low:+.3f} to {high:+.3f}), {_p(test.p_value)}: "
                f"{_reading(test.p_value)}."
            )
    return lines


def _p(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def _reading(p_value: float) -> str:
    return "unlikely to be chance" if p_value < ALPHA else "could be chance"


def provenance(assessment: Assessment) -> str:
    """Where the answers came from, and what it took to get them."""
    header, effort = assessment.header, assessment.effort
    if header is None:
        return assessment.recording.name
    parts = [header.target.url or f"built-in matcher on {header.target.matcher}"]
    if effort.latency_p50_ms is not None:
        parts.append(
            f"latency p50 {effort.latency_p50_ms:,.0f} ms, p95 {effort.latency_p95_ms:,.0f} ms"
        )
    parts.append(f"{effort.retries:,} {'retry' if effort.retries == 1 else 'retries'}")
    return "; ".join(parts)
