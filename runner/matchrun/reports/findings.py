"""The cases that deserve a look, each with why."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from matchrun.answers import Recommendation
from matchrun.cases.case import Case
from matchrun.gate.assessment import Assessment
from matchrun.scoring.diff import Change, Kind, moved_parts, place_of
from matchrun.scoring.outcomes import Outcome, Rules, at_risk, tied_at_cutoff
from matchrun.text import printable, shorten, some_of

T = TypeVar("T", Change, Outcome)


class Line(NamedTuple):
    text: str
    subject: str = ""
    """Of the commit that the text is about."""


class Finding(NamedTuple):
    name: str
    title: str
    lines: list[Line]


class Section(NamedTuple):
    heading: str
    tone: str
    total: int
    shown: list[Finding]


def sections(assessment: Assessment, most: int) -> list[Section]:
    """The sections that have anything, worst first, each cut to `most` findings."""
    rules, outcomes = assessment.rules, assessment.outcomes
    regressed = assessment.changes(Kind.REGRESSED)
    regressed_ids = {change.case.case_id for change in regressed}

    def section(
        heading: str, tone: str, items: Sequence[T], explain: Callable[[T], list[Line]]
    ) -> Section:
        shown = [_finding(item.case, explain(item)) for item in items[:most]]
        return Section(heading, tone, len(items), shown)

    failing = [o for o in outcomes if o.failed and o.case.case_id not in regressed_ids]
    failing.sort(key=lambda outcome: outcome.case.case_id not in assessment.failing_since)
    found = [
        section("Regressed", "bad", regressed, explain_change),
        _errors(outcomes, most),
        section("Failing", "bad", failing, explain_failure),
        section("Fixed", "good", assessment.changes(Kind.FIXED), explain_change),
        section("Unstable", "warn", [o for o in outcomes if o.unstable], _explain_instability),
        section(
            "At risk",
            "warn",
            [o for o in outcomes if at_risk(o, rules) or tied_at_cutoff(o, rules)],
            lambda outcome: explain_risks(outcome, rules),
        ),
        section("Changed", "plain", assessment.changes(Kind.CHANGED), explain_change),
    ]
    return [section for section in found if section.total]


def uncompared(assessment: Assessment) -> list[str]:
    """A line for each kind of case that the diff could not compare."""
    return [
        f"{kind.capitalize()}: {some_of(change.case.case_id for change in changes)}"
        for kind in (Kind.ADDED, Kind.REMOVED, Kind.EDITED, Kind.UNANSWERED)
        if (changes := assessment.changes(kind))
    ]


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


def explain_failure(outcome: Outcome) -> list[Line]:
    if outcome.case.should_match and outcome.rank is None:
        expected = some_of((h[:7] for h in outcome.case.expected_commit_hashes), 3)
        if not outcome.top:
            return [Line(f"missed {expected}; nothing was recommended")]
        first = outcome.top[0]
        got = f"{outcome.roles[0]} {first.short_hash} is {place(1, first)}"
        return [Line(f"missed {expected}; {got}", first.subject)]
    return [
        Line(
            f"{outcome.roles[rank - 1]} {commit.short_hash} is {place(rank, commit)}",
            commit.subject,
        )
        for rank, commit in _confident_false_positives(outcome) or enumerate(outcome.top, start=1)
    ]


def explain_change(change: Change) -> list[Line]:
    """The commits that came, went or moved: expected ones first."""
    old, new = change.old, change.new
    if old is None or new is None or change.kind is Kind.UNANSWERED:
        return []
    commits: list[Recommendation] = [hit for hit in (old.hit, new.hit) if hit]
    commits += [*new.top, *old.top]
    lines: dict[str, Line] = {}
    for commit in commits:
        before, after = place_of(commit, old), place_of(commit, new)
        was, now = (place(*found) if found else "absent" for found in (before, after))
        if was != now:
            role = change.case.role_of(commit.commit_hash)
            text = f"{role} {commit.short_hash} was {was}, now {now}"
            if before and after and (parts := moved_parts(before[1], after[1])):
                text += f" ({', '.join(f'{name} {a:g} → {b:g}' for name, a, b in parts)})"
            lines.setdefault(commit.short_hash, Line(text, commit.subject))
    return list(lines.values())


def explain_risks(outcome: Outcome, rules: Rules) -> list[Line]:
    lines = []
    if near := at_risk(outcome, rules):
        what = "expected" if outcome.case.should_match else "unwanted"
        margin = f"at {near.confidence:g}, with the threshold at {rules.confidence_threshold}"
        lines.append(Line(f"{what} {near.short_hash} is {margin}", near.subject))
    if tied := tied_at_cutoff(outcome, rules):
        tie = f"tied at {tied.confidence:g} for place {rules.top_k}, the last that counts"
        lines.append(Line(f"expected {tied.short_hash} is {tie}", tied.subject))
    return lines


def _explain_instability(outcome: Outcome) -> list[Line]:
    return [Line(f"the repeats differ, and the worst {'passes' if outcome.passed else 'fails'}")]


def _confident_false_positives(outcome: Outcome) -> list[tuple[int, Recommendation]]:
    ranked = enumerate(outcome.top, start=1)
    return [(r, c) for r, c in ranked if c.commit_hash in outcome.confident_false_positives]


def place(rank: int, commit: Recommendation) -> str:
    return f"rank {rank}" + ("" if commit.confidence is None else f" at {commit.confidence:g}")
