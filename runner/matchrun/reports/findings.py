"""The cases that deserve a look: what changed comes before what has long been failing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from matchrun.cases.case import Case
from matchrun.plumbing.text import counted, printable, shorten, some_of
from matchrun.reports import wording
from matchrun.reports.explanations import (
    Line,
    explain_change,
    explain_failure,
    explain_instability,
    explain_risks,
)
from matchrun.reports.report import Report
from matchrun.scoring.changes import Change, Kind
from matchrun.scoring.outcomes import Outcome, tied_at_cutoff

T = TypeVar("T", Change, Outcome)

MOST_OF_A_MINOR_KIND = 5


class Finding(NamedTuple):
    name: str
    title: str
    lines: list[Line]


class Section(NamedTuple):
    heading: str
    tone: str
    total: int
    shown: list[Finding]


def trouble(report: Report, most: int) -> list[Section]:
    """What broke, each section cut to `most` findings."""
    diff = report.leading_diff
    regressed = diff.of_kind(Kind.REGRESSED) if diff else []
    slipped = diff.slipped if diff else []
    drops, worst_first = (diff.drift.drops, diff.drift.losers) if diff else ((), {})
    slipped.sort(key=lambda change: worst_first.get(change.case.case_id, len(worst_first)))
    regressed.sort(key=lambda change: change.case.quarantined)
    found = [
        _section("Regressed", "bad", regressed, explain_change, most),
        _errors(report.outcomes, most),
        _section("Slipped", "bad" if drops else "warn", slipped, explain_change, min(most, 10)),
    ]
    return [section for section in found if section.total]


def at_issue(report: Report) -> Section:
    """Each case of a finding once, with what became of its list."""
    changes = {c.case.case_id: c for c in (report.check.diff.changes if report.check.diff else ())}
    ids = dict.fromkeys(case_id for finding in report.findings for case_id in finding.case_ids)
    named = [changes[case_id] for case_id in ids]
    return _section("At issue", "warn", named, explain_change, len(named))


def sections(report: Report, most: int) -> list[Section]:
    """The sections that have anything, worst first."""
    diff, few = report.leading_diff, min(most, MOST_OF_A_MINOR_KIND)
    fixed = diff.of_kind(Kind.FIXED) if diff else []
    changed = diff.of_kind(Kind.CHANGED) if diff else []
    changed = [c for c in changed if diff and c.case.case_id not in diff.drift.slipped]
    at_risk = {outcome.case.case_id for outcome in report.at_risk}
    shaky = [
        o for o in report.outcomes if o.case.case_id in at_risk or tied_at_cutoff(o, report.options)
    ]
    found = [
        _section("Fixed", "good", fixed, explain_change, most),
        _section("Changed", "plain", changed, explain_change, few),
        _section("Failing", "bad", _failures(report)[0], explain_failure, most),
        _section(
            "Unstable",
            "warn",
            [o for o in report.outcomes if o.unstable],
            explain_instability,
            most,
        ),
        _section("At risk", "warn", shaky, lambda outcome: explain_risks(outcome, report), few),
    ]
    return trouble(report, most) + [section for section in found if section.total]


def _failures(report: Report) -> tuple[list[Outcome], list[Outcome]]:
    """Those that are news though they did not regress, and those that failed before too."""
    failing = [outcome for outcome in report.outcomes if outcome.failed]
    changes = report.leading_diff.changes if report.leading_diff else ()
    regressed = {c.case.case_id for c in changes if c.kind is Kind.REGRESSED}
    known = {c.case.case_id for c in changes if c.old and c.old.failed}
    if report.diff:
        known |= {c.case.case_id for c in report.diff.changes if c.old and c.old.failed}
    if any(finding.kind == "failed" for finding in report.findings):
        known = set()
    rest = [outcome for outcome in failing if outcome.case.case_id not in regressed]
    return [o for o in rest if o.case.case_id not in known], [
        o for o in rest if o.case.case_id in known
    ]


def remarks(report: Report) -> list[str]:
    """One line each: the cases not compared, the previous run, and the long-failing cases."""
    diff, lines = report.leading_diff, []
    for kind in (Kind.ADDED, Kind.REMOVED, Kind.EDITED, Kind.UNANSWERED) if report.answered else ():
        # A baseline that lists only its passes cannot tell a new case from a failing one.
        if (
            diff
            and (changes := diff.of_kind(kind))
            and not (kind is Kind.ADDED and not all(diff.old.answers.values()))
        ):
            lines.append(f"{kind.capitalize()}: {some_of(c.case.case_id for c in changes)}")
    if (second := report.diff) and second is not diff and second.pairs:
        named = "".join(
            f"; {kind}: {some_of(ids, 5)}"
            for kind in (Kind.REGRESSED, Kind.FIXED)
            if (ids := second.gated_ids(kind))
        )
        lines.append(f"Against the earlier run: {wording.tally(second)}{named}")
    if long_failing := [outcome.case.case_id for outcome in _failures(report)[1]]:
        lines.append(
            f"Still failing, {counted(len(long_failing), 'case')}: {some_of(long_failing, 8)}. "
            "`matchrun explain` says why."
        )
    return lines


def _section(
    heading: str, tone: str, items: Sequence[T], explain: Callable[[T], list[Line]], most: int
) -> Section:
    return Section(heading, tone, len(items), [_finding(i.case, explain(i)) for i in items[:most]])


def _finding(case: Case, lines: list[Line]) -> Finding:
    name = shorten(case.case_id, 200) + (" (quarantined)" if case.quarantined else "")
    return Finding(printable(name), printable(shorten(case.application_title, 200)), lines)


def _errors(outcomes: Sequence[Outcome], most: int) -> Section:
    """An outage gives many cases one error, which is told once."""
    by_error: dict[str, list[Case]] = {}
    for outcome in outcomes:
        if outcome.error is not None:
            by_error.setdefault(printable(outcome.error), []).append(outcome.case)
    found = [
        _finding(cases[0], [Line(error)])
        if len(cases) == 1
        else Finding(printable(some_of(case.case_id for case in cases)), "", [Line(error)])
        for error, cases in by_error.items()
    ]
    return Section("No answer", "warn", len(found), found[:most])
