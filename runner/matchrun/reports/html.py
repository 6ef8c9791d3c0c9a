"""One page that works offline."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from html import escape

from jinja2 import Environment, PackageLoader, StrictUndefined

from matchrun.files import JsonObject
from matchrun.reports import charts, figures, wording
from matchrun.reports.charts import Chart, Column, charted_metrics, line_chart
from matchrun.reports.explanations import explain_change, explain_failure, explain_risks
from matchrun.reports.findings import remarks
from matchrun.reports.next_steps import next_steps
from matchrun.reports.notices import notices
from matchrun.reports.report import Report
from matchrun.scoring.changes import Change, Kind
from matchrun.scoring.outcomes import Outcome
from matchrun.scoring.summary import Summary
from matchrun.scoring.sweep import Sweep
from matchrun.store.snapshot import Entry, Snapshot
from matchrun.store.trend import trend
from matchrun.text import printable, shorten

_ORDER = ("regressed", "no answer", "fail", "fixed", "unstable", "at risk", "changed")


def render_no_verdict(why: str) -> str:
    return (
        '<!doctype html>\n<meta charset="utf-8">\n<title>NO VERDICT · matchrun</title>\n'
        f"<h1>No verdict</h1>\n<p>{escape(printable(why))}</p>\n"
    )


def render(report: Report) -> str:
    run = report.recording
    runs = trend(run) if isinstance(run, Snapshot) else []
    environment = Environment(
        loader=PackageLoader("matchrun.reports", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    script = environment.get_template("cases.js").render()
    return environment.get_template("report.html").render(
        report=report,
        wording=wording,
        figures=figures,
        remarks=wording.meta_changes(report)
        + notices(report)
        + remarks(report)
        + next_steps(report),
        charts=list(_charts(report, runs)),
        frame=charts,
        legend=[metric.name() for metric in charted_metrics()],
        cases=_cases(report),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _charts(report: Report, runs: Sequence[Entry]) -> Iterator[Chart]:
    charted = {
        "Trend over complete runs": [
            Column(
                shorten(run.header.label or f"{run.header.started_at:%m-%d %H:%M}", 12),
                f"{run.name} {run.header.label or ''}".strip(),
                _rates(run.closing.scores()),
            )
            for run in runs
            if run.closing
        ]
    }
    if not report.unanswered:
        sweep = Sweep(report.recording, report.options)
        charted[f"By threshold, at K = {sweep.top_k}"] = [
            Column(str(p.threshold), f"threshold {p.threshold}", _rates(p.summary))
            for p in sweep.over_thresholds()
        ]
        charted["By K"] = [
            Column(str(p.top_k), f"K = {p.top_k}", _rates(p.summary)) for p in sweep.over_k()
        ]
    return (line_chart(title, columns) for title, columns in charted.items() if len(columns) > 1)


def _rates(summary: Summary) -> list[float | None]:
    return [summary.value(metric) for metric in charted_metrics()]


def _cases(report: Report) -> list[JsonObject]:
    """Worst first. The page's script builds only the rows that are in view."""
    diff = report.leading_diff
    changes = {c.case.case_id: c for c in diff.changes} if diff else {}
    cases = [_case(o, changes.get(o.case.case_id), report) for o in report.outcomes]
    return sorted(cases, key=lambda case: [flag not in case["flags"] for flag in _ORDER])


def _case(outcome: Outcome, change: Change | None, report: Report) -> JsonObject:
    case, risks = outcome.case, explain_risks(outcome, report)
    why = explain_change(change) if change and change.kind is not Kind.ADDED else []
    if outcome.failed and not (change and change.kind is Kind.REGRESSED):
        why = explain_failure(outcome) + why
    flags = {
        "pass": outcome.passed,
        "fail": outcome.failed,
        "no answer": outcome.error is not None,
        "unstable": outcome.unstable,
        "at risk": bool(risks),
    }
    if change and change.kind not in (Kind.SAME, Kind.UNANSWERED):
        flags[change.kind] = True
    return {
        "id": printable(case.case_id),
        "title": printable(case.application_title),
        "reasons": [printable(reason) for reason in case.application_reasons],
        "tags": [printable(tag) for tag in case.tags],
        "expected": case.expected_commit_hashes,
        "flags": [flag for flag, holds in flags.items() if holds],
        "why": [line.text for line in why + risks],
        "old": change and change.old and _ranking(change.old),
        "new": _ranking(outcome),
    }


def _ranking(outcome: Outcome) -> JsonObject:
    commits = [
        (commit.short_hash, commit.confidence, role, commit.subject, commit.breakdown)
        for commit, role in zip(outcome.top, outcome.roles, strict=True)
    ]
    return {"error": outcome.error and printable(outcome.error), "commits": commits}
