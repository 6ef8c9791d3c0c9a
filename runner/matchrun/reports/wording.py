"""The verdict in words: its title, its headline, and the reasons for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from matchrun.gate.baseline import OptionChange
from matchrun.gate.gates import Gate, Obstacle
from matchrun.gate.verdict import Verdict
from matchrun.plumbing.text import counted, shorten, some_of
from matchrun.reports.next_steps import accept_command, review_command
from matchrun.reports.report import Report
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import Diff
from matchrun.scoring.drift import Move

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


def title(report: Report) -> str:
    return f"{report.verdict} outside quarantine" if _spares_regressions(report) else report.verdict


def tone(report: Report) -> str:
    return "warn" if _spares_regressions(report) else TONES[report.verdict]


def _spares_regressions(report: Report) -> bool:
    regressed = report.leading_diff.of_kind(Kind.REGRESSED) if report.leading_diff else []
    return TONES[report.verdict] == "good" and any(c.case.quarantined for c in regressed)


def headline(report: Report) -> str:
    """What follows the title."""
    summary, diff = report.summary, report.leading_diff
    parts = [f"{summary.passed_cases:,} of {counted(summary.total_cases, 'case')} pass"]
    if summary.error_cases:
        parts.append(f"{summary.error_cases:,} without an answer")
    if diff and report.answered and any(c.new and c.kind is not Kind.ADDED for c in diff.changes):
        parts.append(tally(diff))
    return "; ".join(parts)


def tally(diff: Diff) -> str:
    regressed, fixed = (len(diff.gated_ids(kind)) for kind in (Kind.REGRESSED, Kind.FIXED))
    parts = [f"{regressed:,} regressed and {fixed:,} fixed since {diff.old.name}"]
    if spared := len(diff.of_kind(Kind.REGRESSED)) - regressed:
        parts.append(f"{spared:,} regressed in quarantine")
    if drops := diff.drift.drops:
        parts.append(
            f"{some_of(drop.metric.name(diff.options['top_k']) for drop in drops)} dropped"
        )
    return "; ".join(parts)


def reasons(report: Report) -> list[str]:
    """Why the verdict is not a plain pass."""
    lines = [f"the run stopped: {report.stopped}"] if report.stopped else []
    if report.unanswered:
        lines.append(f"no answer for {counted(len(report.unanswered), 'case')}")
    if report.is_on_another_scale:
        threshold = report.options["confidence_threshold"]
        lines.append(
            f"every confidence is between 0 and 1, but the threshold of {threshold:g} is on a "
            f"scale of 0 to 100; give the threshold as a fraction, such as {threshold / 100:g}"
        )
    if gate := report.gate:
        if report.verdict is not Verdict.NO_VERDICT:
            lines += [
                _obstacle(kind, about, gate, report) for kind, about in gate.obstacles.items()
            ]
        lines += _failures(gate)
    if (diff := report.leading_diff) and diff.is_worse and (not gate or diff is gate.diff):
        lines += losses_and_gains(diff)
    broke_in = defaultdict(list)
    for case_id, run in report.failing_since.items():
        broke_in[run].append(case_id)
    return lines + [
        f"{some_of(ids)} {'has' if len(ids) == 1 else 'have'} been failing since {run}"
        for run, ids in sorted(broke_in.items(), reverse=True)
    ]


def _failures(gate: Gate) -> Iterator[str]:
    if gate.diff and (regressed := gate.diff.gated_ids(Kind.REGRESSED)):
        yield f"{counted(len(regressed), 'case')} regressed: {some_of(regressed)}"
    if gate.failed_cases:
        yield f"{counted(len(gate.failed_cases), 'case')} failed: {some_of(gate.failed_cases)}"
    for bound, value in gate.broken_bounds:
        flag = "--min" if bound.is_floor else "--max"
        yield f"{bound.metric.key} is {value:.6g}, which breaks {flag} {bound.limit:g}"


def losses_and_gains(diff: Diff) -> Iterator[str]:
    top_k = diff.options["top_k"]
    if hit := diff.failed_by_newcomers:
        yield (
            f"only newcomers fail {some_of(hit)}, so the cause may be a grown index "
            "and not a changed matcher"
        )
    for drop in diff.drift.drops:
        share = f" by {abs(drop.new - drop.old) / drop.old:.1%}" if drop.old else ""
        behind = f", in {some_of(drop.losers, 8)}" if drop.losers else ""
        yield (
            f"{drop.metric.name(top_k)} {'dropped' if drop.new < drop.old else 'rose'}{share}, "
            f"{_from_to(drop, diff)} (the limit is {drop.allowed * 100:g}%){behind}"
        )
    gains = [f"{gain.metric.name(top_k)} went {_from_to(gain, diff)}" for gain in diff.drift.gains]
    if fixed := diff.gated_ids(Kind.FIXED):
        gains.append(f"{some_of(fixed, 5)} now {'passes' if len(fixed) == 1 else 'pass'}")
    if gains:
        yield f"in trade, {'; '.join(gains)}"


def _from_to(move: Move, diff: Diff) -> str:
    """Ties, newcomers, quarantine and edits can set these apart from the table's figures."""
    digits = 3 if move.metric.is_rate else 0
    differs = abs(move.new - (diff.new_summary.value(move.metric) or 0)) > 1e-9
    basis = " as the gate counts it" if differs else ""
    return f"from {move.old:.{digits}f} to {move.new:.{digits}f}{basis}"


def _obstacle(obstacle: Obstacle, about: Sequence[str], gate: Gate, report: Report) -> str:
    match obstacle:
        case Obstacle.NO_BASELINE:
            return f"there is no baseline; if this run is good, start one: {accept_command(report)}"
        case Obstacle.OTHER_OPTIONS:
            changes = gate.regression.option_changes if gate.regression else ()
            return (
                f"the options differ ({', '.join(map(option_change, changes))}); "
                f"run with the baseline's, or adopt these with {accept_command(report)}"
            )
        case Obstacle.GUARDED_CASES_MISSING:
            return (
                f"the case file lacks {counted(len(about), 'case')} of the baseline "
                f"({some_of(about)}); put them back, or let them go with {accept_command(report)}"
            )
        case Obstacle.NO_GUARDED_CASE_ASKED:
            return (
                "no guarded case was asked, so nothing could have failed; "
                "a guarded case is one that passed in the baseline and is outside quarantine"
            )
        case Obstacle.TOO_MANY_NEWCOMERS:
            return (
                "over a third of the recommendations are newcomers, which nobody has judged; "
                f"label them with {review_command(report)}"
            )
        case Obstacle.WORSE_BY_NEWCOMERS:
            parts = [f"a grown index alone could have made {some_of(about)} worse"]
            if gate.diff and gate.diff.drift.newcomers.keys() & about:
                parts.append(f"label the newcomers with {review_command(report)}")
            if gate.diff is report.baseline_diff:
                parts.append(f"if the matcher is unchanged, run {accept_command(report)}")
            return "; ".join(parts)
        case Obstacle.NOTHING_IN_COMMON:
            return "the two sides have no answered case in common outside quarantine"
        case Obstacle.OLD_SIDE_FILTERED:
            return (
                f"the old side's filter left out {some_of(about)}; give that filter, or another run"
            )
        case Obstacle.NOTHING_PASSES:
            return "no case passes on either side, so nothing could have failed"
        case Obstacle.NO_CASE_TO_JUDGE:
            return "every case is in quarantine or is a draft, so nothing could have failed"
        case Obstacle.METRIC_UNDEFINED:
            return f"{some_of(about)} has a divisor of 0, so its bound cannot be applied"


def option_change(change: OptionChange) -> str:
    old, new = ("on" if v is True else "off" if v is False or v is None else v for v in change[1:])
    return f"--{change.name.replace('_', '-')} {old} → {new}"


def meta_changes(report: Report) -> list[str]:
    """What differs in `--meta`, from the leading side and then from the other."""
    lines: dict[str, str] = {}
    for diff in filter(None, (report.leading_diff, report.diff)):
        changes = diff.meta_changes.items()
        if text := some_of(f"{k} {_meta(old)} → {_meta(new)}" for k, (old, new) in changes):
            lines.setdefault(text, f"Since {diff.old.name}: {text}")
    return list(lines.values())


def _meta(value: str | None) -> str:
    return "(none)" if value is None else shorten(value, 60)


def provenance(report: Report) -> str:
    """Where the answers came from, and what it took to get them."""
    if (header := report.header) is None:
        return report.run.name
    effort = report.effort
    parts = [header.target.description, *(f"{k}={_meta(v)}" for k, v in header.meta.items())]
    if effort.latency_p50_ms is not None:
        p50, p95 = effort.latency_p50_ms, effort.latency_p95_ms
        parts.append(f"latency p50 {p50:,.0f} ms, p95 {p95:,.0f} ms")
    parts.append(f"{effort.retries:,} {'retry' if effort.retries == 1 else 'retries'}")
    return "; ".join(parts)
