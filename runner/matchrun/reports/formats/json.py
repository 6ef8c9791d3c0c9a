"""What `--json` prints. The long lists are iterators, for `json_text`."""

from matchrun.cases.case import DISTRACTOR
from matchrun.gate.verdict import Finding, Verdict
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.text import printable
from matchrun.reports.content.cases import explain_change
from matchrun.reports.content.overview import next_step, reasons
from matchrun.reports.content.result import EARLIER_RUN, Against, Result
from matchrun.scoring.changes import Change, Kind
from matchrun.scoring.metrics import METRICS
from matchrun.scoring.outcomes import Outcome, tied_at_cutoff
from matchrun.scoring.statistics import intervals_of
from matchrun.scoring.summary import Summary, summarise_by_tag


def document(result: Result) -> JsonObject:
    earlier = next((against for against in result.against if against.side == EARLIER_RUN), None)
    if result.command == "diff" and earlier:
        return _diff(earlier) | {"verdict": result.verdict, "gate": _gate(result)}
    if result.command == "evaluate":
        return _scores(result) | {"gate": _gate(result)}
    return _scores(result) | {
        "snapshot": printable(str(result.run.path)),
        "diff": earlier and _diff(earlier),
        "gate": _gate(result),
        "failing_since": result.failing_since,
    }


def _scores(result: Result) -> JsonObject:
    """The keys of WhyLog's evaluation script, then our own."""
    outcomes, options = result.outcomes, result.options
    scores = result.summary.to_json() | {
        "cases": map(_case, outcomes),
        "verdict": result.verdict,
        "intervals": intervals_of(result.outcomes),
        "tags": {tag: summary.to_json() for tag, summary in summarise_by_tag(outcomes).items()},
        "at_risk": [outcome.case.case_id for outcome in result.at_risk],
        "tied_at_k": [o.case.case_id for o in outcomes if tied_at_cutoff(o, options)],
        "unstable": [outcome.case.case_id for outcome in outcomes if outcome.unstable],
        "drafts": [case.case_id for case in result.run.cases if case.draft],
    }
    if result.header is None:
        return scores
    ages = result.carried_ages
    carried = {"answers": len(ages), "oldest_seconds": round(max(ages))} if ages else None
    return scores | result.effort._asdict() | {"meta": result.header.meta, "carried": carried}


def _diff(against: Against) -> JsonObject:
    diff, listed = against.diff, [kind for kind in Kind if kind is not Kind.SAME]
    return {
        "old": printable(diff.old.name),
        "new": printable(diff.new.name),
        "top_k": diff.options["top_k"],
        "compared_cases": len(diff.pairs),
        **{str(kind): [c.case.case_id for c in diff.of_kind(kind)] for kind in listed},
        **_drift(against),
        "meta": {key: {"old": old, "new": new} for key, (old, new) in diff.meta_changes.items()},
        "metrics": _movements(diff.old_summary, diff.new_summary),
        "significance": {name: test._asdict() for name, test in diff.significance.items()},
        "cases": (_change(change) for change in diff.changes if change.kind is not Kind.SAME),
    }


def _drift(against: Against | None) -> JsonObject:
    drops = against.diff.drops if against else ()
    return {
        "dropped": [drop.metric.key for drop in drops],
        "drops": {
            d.metric.key: {"old": d.old, "new": d.new, "max_drop": d.allowed, "cases": d.losers}
            for d in drops
        },
        "slipped": [change.case.case_id for change in against.diff.slipped] if against else [],
        "relabelled": against.relabelled if against else [],
        "renamed": against.renamed if against else {},
    }


def _gate(result: Result) -> JsonObject | None:
    if result.gate is None:
        return None
    against = result.lead if result.lead and result.lead.gate else None
    return {
        "passed": result.verdict is Verdict.PASS,
        "regressed": against.diff.gated_ids(Kind.REGRESSED) if against else [],
        "reasons": reasons(result),
        "findings": [_finding(finding, result) for finding in result.gate.findings],
        **_drift(against),
        "unguarded": against.unguarded if against else [],
        "quarantined": result.spared,
    }


def _finding(finding: Finding, result: Result) -> JsonObject:
    return {
        "kind": finding.kind,
        "exit_code": finding.exit_code,
        "case_ids": list(finding.case_ids),
        "message": printable(finding.sentence),
        "doubt": finding.doubt,
        "next_step": printable(str(next_step(finding, result))),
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
