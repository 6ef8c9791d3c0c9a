"""The verdict in words: its title, its headline, and the reasons for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from matchrun.gate.verdict import Finding, Verdict
from matchrun.plumbing.text import counted, shorten, some_of
from matchrun.reports.report import Report
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import Diff

TONES: dict[str, str] = {
    Verdict.NO_VERDICT: "warn",
    Verdict.GATE_NOT_APPLIED: "warn",
    Verdict.UNDECIDED: "warn",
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
    if drops := diff.drops:
        parts.append(
            f"{some_of(drop.metric.name(diff.options['top_k']) for drop in drops)} dropped"
        )
    return "; ".join(parts)


def reasons(report: Report, *, name_cases: bool = True) -> list[str]:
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
    # Without answers, what is wrong with the set-up is beside the point.
    is_judged = report.verdict is not Verdict.NO_VERDICT
    found = [f for f in report.findings if is_judged or f.verdict is not Verdict.GATE_NOT_APPLIED]
    lines += told(found, name_cases=name_cases)
    if not name_cases:
        return lines
    if found and report.check.diff:
        lines += gains(report.check.diff)
    broke_in = defaultdict(list)
    for case_id, run in report.failing_since.items():
        broke_in[run].append(case_id)
    return lines + [
        f"{some_of(ids)} {'has' if len(ids) == 1 else 'have'} been failing since {run}"
        for run, ids in sorted(broke_in.items(), reverse=True)
    ]


def told(findings: Sequence[Finding], *, name_cases: bool = True) -> Iterator[str]:
    """A line for each, and then one for the doubt that they share."""
    for doubt, alike in groupby(findings, key=lambda finding: finding.doubt):
        for finding in alike:
            named = some_of(finding.case_ids, 8) if name_cases else ""
            yield f"{finding.sentence}: {named}" if named else finding.sentence
        if doubt:
            yield f"that need not be the matcher's doing, since {doubt}"


def gains(diff: Diff) -> Iterator[str]:
    top_k = diff.options["top_k"]
    parts = [f"{gain.metric.name(top_k)} went {gain.from_to}" for gain in diff.drift.gains]
    if fixed := diff.gated_ids(Kind.FIXED):
        parts.append(f"{some_of(fixed, 5)} now {'passes' if len(fixed) == 1 else 'pass'}")
    if parts:
        yield f"in trade, {'; '.join(parts)}"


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
