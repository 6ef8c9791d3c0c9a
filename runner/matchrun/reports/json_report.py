"""What `--json` prints."""

from typing import Any

from pydantic_core import to_json

from matchrun.files import JsonObject
from matchrun.gate.assessment import Assessment, Verdict
from matchrun.reports.findings import explain_change
from matchrun.reports.wording import reasons
from matchrun.scoring.diff import Change, Diff, Kind
from matchrun.scoring.metrics import METRICS, Summary
from matchrun.scoring.outcomes import Outcome, at_risk, tied_at_cutoff
from matchrun.scoring.statistics import wilson_interval
from matchrun.text import printable


def render(document: Any) -> str:
    # The standard library indents in pure Python, which takes seconds for a large set.
    return to_json(document, indent=2).decode() + "\n"


def scores(assessment: Assessment) -> JsonObject:
    """The keys of WhyLog's evaluation script, then our own."""
    outcomes, rules = assessment.outcomes, assessment.rules
    return assessment.summary.to_json() | {
        "cases": [_case(outcome) for outcome in outcomes],
        "verdict": assessment.verdict,
        "intervals": _intervals(assessment.summary),
        "tags": {tag: summary.to_json() for tag, summary in assessment.by_tag.items()},
        "at_risk": [o.case.case_id for o in outcomes if at_risk(o, rules)],
        "tied_at_k": [o.case.case_id for o in outcomes if tied_at_cutoff(o, rules)],
        "unstable": [o.case.case_id for o in outcomes if o.unstable],
        **(assessment.effort._asdict() if assessment.header else {}),
    }


def run(assessment: Assessment) -> JsonObject:
    return scores(assessment) | {
        "snapshot": printable(str(assessment.recording.path)),
        "diff": assessment.diff and diff(assessment),
        "gate": _gate(assessment),
        "failing_since": assessment.failing_since,
    }


def diff(assessment: Assessment) -> JsonObject:
    compared = assessment.diff
    assert compared is not None
    listed = [kind for kind in Kind if kind is not Kind.SAME]
    return {
        "old": printable(assessment.previous or ""),
        "new": printable(assessment.recording.name),
        "top_k": compared.rules.top_k,
        "compared_cases": len(compared.pairs),
        **{str(kind): [c.case.case_id for c in compared.of_kind(kind)] for kind in listed},
        "metrics": {metric: _movement(compared, metric) for metric in METRICS},
        "significance": {
            name: test._asdict() for name, test in compared.significance._asdict().items()
        },
        "cases": [_change(change) for change in compared.changes if change.kind in listed],
    }


def _case(outcome: Outcome) -> JsonObject:
    return {
        "case_id": outcome.case.case_id,
        "application_title": outcome.case.application_title,
        "should_match": outcome.case.should_match,
        "passed": outcome.passed,
        "expected_found": outcome.rank is not None,
        "first_expected_rank": outcome.rank,
        "recommended_count": len(outcome.top),
        "recommended_hashes": [commit.commit_hash for commit in outcome.top],
        "false_positive_hashes": outcome.false_positives,
        "high_confidence_false_positive_hashes": outcome.confident_false_positives,
        "distractor_hit_hashes": outcome.distractor_hits,
        "error": outcome.answer.error and printable(outcome.answer.error),
    }


def _intervals(summary: Summary) -> JsonObject:
    return {
        metric: wilson_interval(*ratio) if ratio.whole else None
        for metric, ratio in summary.rates.items()
        if metric != "mean_reciprocal_rank"
    }


def _gate(assessment: Assessment) -> JsonObject | None:
    if assessment.gate is None:
        return None
    return {
        "passed": assessment.verdict is Verdict.PASS,
        "regressed": assessment.gate.regressed,
        "reasons": [printable(reason) for reason in reasons(assessment)],
    }


def _movement(compared: Diff, metric: str) -> JsonObject:
    old, new = compared.old_summary.value(metric), compared.new_summary.value(metric)
    return {"old": old, "new": new, "delta": compared.delta(metric)}


def _change(change: Change) -> JsonObject:
    return {
        "case_id": change.case.case_id,
        "change": change.kind,
        "why": [line.text for line in explain_change(change)],
        "old": change.old and _side(change.old),
        "new": change.new and _side(change.new),
    }


def _side(outcome: Outcome) -> JsonObject:
    return {
        "passed": outcome.passed,
        "first_expected_rank": outcome.rank,
        "error": outcome.error and printable(outcome.error),
        "recommendations": [
            {
                "commit_hash": commit.commit_hash,
                "confidence": commit.confidence,
                "subject": commit.subject,
                "label": role,
                "score_breakdown": dict(commit.breakdown),
            }
            for commit, role in zip(outcome.top, outcome.roles, strict=True)
        ],
    }
