"""The cases as the page lists them: worst first, each with its badges and its rankings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matchrun.cases.case import Case
from matchrun.plumbing.text import printable
from matchrun.reports.explanations import (
    explain_change,
    explain_failure,
    explain_instability,
    explain_risks,
)
from matchrun.reports.report import Report
from matchrun.scoring.changes import Change, Kind, same_list
from matchrun.scoring.diff import Diff
from matchrun.scoring.outcomes import Outcome

FAILS_THE_GATE = "fails the gate"
BEHIND_A_DROP = "behind a drop"
NO_ANSWER = "no answer"
SINCE_THE_BASELINE = "regressed since the baseline"
SINCE_THE_EARLIER_RUN = "regressed since the earlier run"

BADGES: dict[str, str] = {
    FAILS_THE_GATE: "bad loud",
    Kind.REGRESSED: "bad",
    SINCE_THE_BASELINE: "bad",
    BEHIND_A_DROP: "bad",
    NO_ANSWER: "warn",
    SINCE_THE_EARLIER_RUN: "warn",
    "slipped": "warn",
    Kind.FIXED: "good",
    "fail": "bad",
    "unstable": "warn",
    "at risk": "warn",
    Kind.CHANGED: "plain",
    Kind.EDITED: "plain",
    Kind.ADDED: "plain",
    "pass": "good",
    "quarantined": "plain",
}
"""Each with its classes, in the order in which the cases are listed."""

_BROKEN = (FAILS_THE_GATE, Kind.REGRESSED, SINCE_THE_BASELINE, BEHIND_A_DROP)
_HASH_DIGITS = 12  # Enough for a search to tell a pasted hash from a number.

Commit = tuple[str, float | None, str, str, Sequence[tuple[str, float]]]
"""The hash, confidence, role, subject and score parts. A tuple keeps a large page small."""


class Ranking(NamedTuple):
    side: str
    commits: list[Commit]


class Listed(NamedTuple):
    """One case. `readCase` in case.js reads these fields in this order."""

    case_id: str
    title: str
    reasons: list[str]
    tags: list[str]
    expected: list[str]
    badges: list[str]
    why: list[str]
    error: str | None
    rankings: list[Ranking]
    """The older sides that differ, and then this run."""


class _Comparison:
    def __init__(self, diff: Diff) -> None:
        self.diff = diff
        self.changes = {change.case.case_id: change for change in diff.changes if change.new}
        self.losers = diff.drift.losers


def listed_cases(report: Report) -> list[Listed]:
    diffs = {id(d): d for d in (report.leading_diff, report.baseline_diff, report.diff) if d}
    comparisons = [_Comparison(diff) for diff in diffs.values()]
    blamed = _failing_the_gate(report)
    cases = [_listed(o, comparisons, o.case.case_id in blamed, report) for o in report.outcomes]
    pull = comparisons[0].losers if comparisons else {}
    order = {badge: place for place, badge in enumerate(BADGES)}

    def badness(case: Listed) -> tuple[object, ...]:
        worst = [order[badge] for badge in case.badges[:2]]
        return worst[0], case.error or "", worst, pull.get(case.case_id, 0)

    return sorted(cases, key=badness)


def broken_cases(cases: Sequence[Listed]) -> dict[str, list[Listed]]:
    """Those that broke or fail the gate, each under the worst of its badges."""
    groups = {badge: [case for case in cases if case.badges[0] == badge] for badge in _BROKEN}
    return {badge: group for badge, group in groups.items() if group}


def error_counts(cases: Sequence[Listed]) -> list[tuple[str, int]]:
    """An outage gives many cases one error, which is told once. The commonest comes first."""
    return Counter(case.error for case in cases if case.error is not None).most_common()


def _failing_the_gate(report: Report) -> set[str]:
    findings = report.gate.findings if report.gate else ()
    return {case_id for f in findings if f.exit_code == 1 for case_id in f.case_ids}


def _listed(
    outcome: Outcome, comparisons: Sequence[_Comparison], fails_the_gate: bool, report: Report
) -> Listed:
    case, risks = outcome.case, explain_risks(outcome, report)
    changes = [(c, c.changes[case.case_id]) for c in comparisons if case.case_id in c.changes]
    error = _error(outcome, report, [change for _, change in changes[:1]])
    holds = {
        FAILS_THE_GATE: fails_the_gate,
        NO_ANSWER: error is not None,
        "fail": outcome.failed,
        "unstable": outcome.unstable,
        "at risk": bool(risks),
        "pass": outcome.passed,
        "quarantined": case.quarantined,
    } | dict.fromkeys(_badges_of_changes(changes, report), True)

    moved = [(c.diff.old.name, change) for c, change in changes if _has_moved(change)]
    why = explain_change(moved[0][1]) if moved else []
    if outcome.failed and not (why and moved[0][1].kind is Kind.REGRESSED):
        why = explain_failure(outcome) + why
    why += (explain_instability(outcome) if outcome.unstable else []) + risks
    since = report.failing_since.get(case.case_id)
    older = [_ranking(name, change.old) for name, change in moved if change.old]
    return _as_listed(
        case,
        badges=[badge for badge in BADGES if holds.get(badge)],
        why=[line.text for line in why] + ([f"failing since {since}"] if since else []),
        rankings=[*older, *([_ranking("this run", outcome)] if outcome.error is None else [])],
        error=error,
    )


def listed_change(change: Change, badges: list[str], old_name: str, new_name: str) -> Listed:
    """For the page of `compare`. The last badge says whether the case passes now."""
    assert change.pair is not None
    old, new = change.pair
    why = [line.text for line in explain_change(change)]
    rankings = [_ranking(old_name, old), _ranking(new_name, new)]
    return _as_listed(change.case, [*badges, "pass" if new.passed else "fail"], why, rankings)


def _as_listed(
    case: Case, badges: list[str], why: list[str], rankings: list[Ranking], error: str | None = None
) -> Listed:
    return Listed(
        case_id=printable(case.case_id),
        title=printable(case.application_title),
        reasons=[printable(reason) for reason in case.application_reasons],
        tags=[printable(tag) for tag in dict.fromkeys(case.tags)],
        expected=[commit[:_HASH_DIGITS] for commit in case.expected_commit_hashes],
        badges=badges,
        why=[printable(line) for line in why],
        error=error and printable(error),
        rankings=rankings,
    )


def _error(outcome: Outcome, report: Report, changes: Sequence[Change]) -> str | None:
    """For `diff`, an answer that the old side lacks leaves no verdict either."""
    if outcome.error is None and report.command == "diff":
        errors = (change.old.error for change in changes if change.old and change.old.error)
        return next((f"on the old side: {error}" for error in errors), None)
    return outcome.error


def _has_moved(change: Change) -> bool:
    if change.old is None or change.old.error is not None or change.new is None:
        return False
    return not same_list(change.old.top, change.new.top)


def _badges_of_changes(
    changes: Sequence[tuple[_Comparison, Change]], report: Report
) -> Iterator[str]:
    """The leading comparison gives the badges. Another one adds only a regression."""
    regressed = False
    for comparison, change in changes:
        diff, case_id = comparison.diff, change.case.case_id
        if diff is report.leading_diff:
            regressed = change.kind is Kind.REGRESSED
            if case_id in comparison.losers and not regressed:
                yield BEHIND_A_DROP
            else:
                yield "slipped" if case_id in diff.drift.slipped else change.kind
            if change.edited:
                yield Kind.EDITED
        elif change.kind is Kind.REGRESSED and not regressed:
            yield SINCE_THE_BASELINE if diff is report.baseline_diff else SINCE_THE_EARLIER_RUN


def _ranking(side: str, outcome: Outcome) -> Ranking:
    commits: list[Commit] = [
        (
            commit.commit_hash[:_HASH_DIGITS],
            commit.confidence,
            role,
            printable(commit.subject),
            commit.breakdown,
        )
        for commit, role in zip(outcome.top, outcome.roles, strict=True)
    ]
    return Ranking(printable(side), commits)
