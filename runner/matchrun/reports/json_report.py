"""What `--json` prints. The long lists are iterators, for `json_text`."""

from matchrun.cases.case import DISTRACTOR
from matchrun.gate.verdict import Finding, Verdict
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.text import printable
from matchrun.reports import notices
from matchrun.reports.explanations import explain_change
from matchrun.reports.next_steps import next_step
from matchrun.reports.report import Report
from matchrun.reports.wording import reasons
from matchrun.scoring.changes import Change, Kind
from matchrun.scoring.diff import Diff
from matchrun.scoring.metrics import METRICS
from matchrun.scoring.outcomes import Outcome, tied_at_cutoff
from matchrun.scoring.statistics import intervals_of
from matchrun.scoring.summary import Summary, summarise_by_tag


def document(report: Report) -> JsonObject:
    if report.command == "diff" and report.diff:
        return _diff(report.diff) | {"verdict": report.verdict, "gate": _gate(report)}
    if report.command == "evaluate":
        return _scores(report) | {"gate": _gate(report)}
    return _scores(report) | {
        "snapshot": printable(str(report.run.path)),
        "diff": report.diff and _diff(report.diff),
        "gate": _gate(report),
        "failing_since": report.failing_since,
    }


def _scores(report: Report) -> JsonObject:
    """The keys of WhyLog's evaluation script, then our own."""
    outcomes, options = report.outcomes, report.options
    scores = report.summary.to_json() | {
        "cases": map(_case, outcomes),
        "verdict": report.verdict,
        "intervals": intervals_of(report.outcomes),
        "tags": {tag: summary.to_json() for tag, summary in summarise_by_tag(outcomes).items()},
        "at_risk": [outcome.case.case_id for outcome in report.at_risk],
        "tied_at_k": [o.case.case_id for o in outcomes if tied_at_cutoff(o, options)],
        "unstable": [outcome.case.case_id for outcome in outcomes if outcome.unstable],
        "drafts": [case.case_id for case in report.run.cases if case.draft],
    }
    if report.header is None:
        return scores
    ages = report.carried_ages
    carried = {"answers": len(ages), "oldest_seconds": round(max(ages))} if ages else None
    return scores | report.effort._asdict() | {"meta": report.header.meta, "carried": carried}


def _diff(diff: Diff) -> JsonObject:
    listed = [kind for kind in Kind if kind is not Kind.SAME]
    return {
        "old": printable(diff.old.name),
        "new": printable(diff.new.name),
        "top_k": diff.options["top_k"],
        "compared_cases": len(diff.pairs),
        **{str(kind): [c.case.case_id for c in diff.of_kind(kind)] for kind in listed},
        **_drift(diff),
        "meta": {key: {"old": old, "new": new} for key, (old, new) in diff.meta_changes.items()},
        "metrics": _movements(diff.old_summary, diff.new_summary),
        "significance": {name: test._asdict() for name, test in diff.significance.items()},
        "cases": (_change(change) for change in diff.changes if change.kind is not Kind.SAME),
    }


def _drift(diff: Diff | None) -> JsonObject:
    drops = diff.drops if diff else ()
    return {
        "dropped": [drop.metric.key for drop in drops],
        "drops": {
            d.metric.key: {"old": d.old, "new": d.new, "max_drop": d.allowed, "cases": d.losers}
            for d in drops
        },
        "slipped": [change.case.case_id for change in diff.slipped] if diff else [],
        "relabelled": [c.case.case_id for c in diff.changes if c.relabelled] if diff else [],
        "renamed": notices.renamed_cases(diff) if diff else {},
    }


def _gate(report: Report) -> JsonObject | None:
    if report.gate is None:
        return None
    diff = report.gate.diff
    return {
        "passed": report.verdict is Verdict.PASS,
        "regressed": diff.gated_ids(Kind.REGRESSED) if diff else [],
        "reasons": [printable(reason) for reason in reasons(report)],
        "findings": [_finding(finding, report) for finding in report.gate.findings],
        **_drift(diff),
        "unguarded": notices.unguarded_passes(diff) if diff else [],
        "quarantined": notices.quarantined_failures(report),
    }


def _finding(finding: Finding, report: Report) -> JsonObject:
    return {
        "kind": finding.kind,
        "exit_code": finding.exit_code,
        "case_ids": list(finding.case_ids),
        "message": printable(finding.sentence),
        "doubt": finding.doubt,
        "next_step": printable(next_step(finding, report)),
    }


def _case(outcome: Outcome) -> JsonObject:
    grade = outcome.grade
    return {
        "case_id": outcome.case.case_id,
        "application_title": outcome.case.application_title,
        "should_match": outcome.case.should_match,
        "passed": grade.passed,
        "expected_found": grade.rank is not None,
        "first_expected_rank": grade.rank,
        "recommended_count": len(outcome.top),
        "recommended_hashes": [commit.commit_hash for commit in outcome.top],
        "false_positive_hashes": outcome.hashes_at(grade.false_positives),
        "high_confidence_false_positive_hashes": outcome.hashes_at(grade.confident_false_positives),
        "distractor_hit_hashes": outcome.hashes_at(grade.ranks_of(DISTRACTOR)),
        "error": outcome.error and printable(outcome.error),
    }


def _movements(old: Summary, new: Summary) -> JsonObject:
    before, after = old.values(), new.values()
    return {k: {"old": before[k], "new": after[k], "delta": after[k] - before[k]} for k in METRICS}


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
