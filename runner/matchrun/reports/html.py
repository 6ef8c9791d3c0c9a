"""One page that works offline."""

import base64
import hashlib
from collections.abc import Iterator, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from matchrun.files import JsonObject
from matchrun.gate.assessment import Assessment
from matchrun.reports import charts, wording
from matchrun.reports.charts import Chart, Column, line_chart
from matchrun.reports.findings import explain_change, explain_failure, explain_risks, uncompared
from matchrun.scoring.diff import Change, Kind
from matchrun.scoring.metrics import RATES, Summary
from matchrun.scoring.outcomes import Outcome, Rules
from matchrun.scoring.sweep import Sweep
from matchrun.store.reader import Entry
from matchrun.store.schema import RunSummary
from matchrun.text import printable, shorten

_ORDER = ("regressed", "no answer", "fail", "fixed", "unstable", "at risk", "changed")


def render(assessment: Assessment, trend: Sequence[Entry]) -> str:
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
        assessment=assessment,
        wording=wording,
        uncompared=uncompared(assessment),
        charts=list(_charts(assessment, trend)),
        frame=charts,
        legend=[wording.metric_name(metric) for metric in RATES],
        cases=_cases(assessment),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _charts(assessment: Assessment, trend: Sequence[Entry]) -> Iterator[Chart]:
    charted = {
        "Trend over complete runs": [
            Column(
                shorten(run.header.label or f"{run.header.started_at:%m-%d %H:%M}", 12),
                f"{run.name} {run.header.label or ''}".strip(),
                _rates(run.closing.summary),
            )
            for run in trend
            if run.closing
        ]
    }
    if not assessment.unanswered:
        sweep = Sweep(assessment.recording, assessment.rules)
        charted[f"By threshold, at K = {sweep.top_k}"] = [
            Column(str(p.threshold), f"threshold {p.threshold}", _rates(p.summary))
            for p in sweep.over_thresholds()
        ]
        charted["By K"] = [
            Column(str(p.top_k), f"K = {p.top_k}", _rates(p.summary)) for p in sweep.over_k()
        ]
    return (line_chart(title, columns) for title, columns in charted.items() if len(columns) > 1)


def _rates(summary: Summary | RunSummary) -> list[float | None]:
    return [summary.rate(metric) for metric in RATES]


def _cases(assessment: Assessment) -> list[JsonObject]:
    """Worst first. The page's script builds only the rows that are in view."""
    changes = {c.case.case_id: c for c in assessment.diff.changes} if assessment.diff else {}
    cases = [_case(o, changes.get(o.case.case_id), assessment.rules) for o in assessment.outcomes]
    return sorted(cases, key=lambda case: [flag not in case["flags"] for flag in _ORDER])


def _case(outcome: Outcome, change: Change | None, rules: Rules) -> JsonObject:
    case, risks = outcome.case, explain_risks(outcome, rules)
    why = explain_change(change) if change else []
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
