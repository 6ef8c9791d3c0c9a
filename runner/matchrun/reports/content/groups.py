"""The cases that deserve a look, in groups, worst first. A case is named in its first group."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from matchrun.cases.case import Case
from matchrun.gate.verdict import Finding, Verdict
from matchrun.plumbing.text import counted, printable, shorten
from matchrun.reports.content.cases import Line, explain_change, explain_failure, explain_risks
from matchrun.reports.content.overview import TONES
from matchrun.reports.content.result import BASELINE, Result
from matchrun.scoring.changes import Change, Kind, same_list
from matchrun.scoring.outcomes import Outcome, tied_at_cutoff

FAILS_THE_GATE = "fails the gate"
NO_ANSWER = "no answer"
FAIL = "fail"
UNSTABLE = "unstable"
AT_RISK = "at risk"

_BADGES_OF_FINDINGS = {"dropped": "behind a drop", "failed": FAIL}
"""Any other finding's badge is its kind."""
_OF_THE_FORM = {"broken_field", "broken_list", "unstable_service"}
"""The kinds of finding that nothing in a case's ranking explains."""
_MOST_ERRORS = 4

# What differs between two occurrences of one error: an id, a time, a port. A status is kept.
_VARYING = re.compile(
    r"((?<!HTTP )(?<![\w+/-])[\w+/-]*\d[\w+/-]*|(?:(?<=[iI][dD][=: ])|(?<=[iI][dD]: ))[\w-]{8,})",
    re.ASCII,
)


class Group(NamedTuple):
    heading: str
    """It counts the cases, and names none."""
    tone: str
    badge: str | None
    case_ids: Sequence[str]
    is_trouble: bool = False
    """Whether it is on the first screen, and in a mail."""
    says_it_all: bool = False
    """Whether the heading is each case's whole reason, so that the cases are only named."""
    error: str | None = None
    own: Sequence[str] = ()
    """Those that it names, and no other group does."""

    @property
    def is_spelt_out(self) -> bool:
        return self.is_trouble and not self.says_it_all

    @property
    def caption(self) -> str:
        """The heading over `own`, which says where the others are."""
        above = len(self.case_ids) - len(self.own)
        if not (above and self.is_spelt_out):
            return self.heading
        which = f" for {above:,} of the {len(self.case_ids):,} cases" if self.own else ""
        return f"{self.heading}; see above{which}"


class Cases:
    """What a report says of its cases."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self.outcomes = {outcome.case.case_id: outcome for outcome in result.outcomes}
        self._changes = [
            (
                against.diff.old.name,
                {change.case.case_id: change for change in against.diff.changes},
            )
            for against in result.against
        ]
        self._leading = self._changes[0][1] if self._changes else {}

    @cached_property
    def groups(self) -> list[Group]:
        """A broken field may touch every case, and must not hide the few that also regressed."""
        groups = [g for g in self._every_group() if g.case_ids or g.is_trouble]
        named = set[str]()
        for place, group in sorted(enumerate(groups), key=lambda pair: not pair[1].is_spelt_out):
            groups[place] = group._replace(own=[i for i in group.case_ids if i not in named])
            named.update(group.case_ids)
        return groups

    @cached_property
    def errors(self) -> dict[str, str]:
        """By case id. An outage gives many cases one error, so what varies in it is left out."""
        alike: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(dict)
        for case_id, error in self._own_errors.items():
            pieces = _VARYING.split(error)
            alike[tuple(pieces[::2])][case_id] = pieces
        errors: dict[str, str] = {}
        for split in sorted(alike.values(), key=len, reverse=True):
            places = zip(*split.values(), strict=True)
            text = "".join(place[0] if len(set(place)) == 1 else "…" for place in places)
            errors |= dict.fromkeys(split, text)
        return errors

    def case(self, case_id: str) -> Case:
        return (self.outcomes.get(case_id) or self._leading[case_id]).case

    def name(self, case_id: str, length: int) -> str:
        """Its id, with what else a reader must know of it, since it is named only once."""
        change, result = self._leading.get(case_id), self._result
        marks = {"quarantined": self.case(case_id).quarantined}
        if change and change.old_case:
            marks["reworded"] = change.edited
            marks["relabelled"] = change.relabelled
            old_id = change.old_case.case_id
            marks[f"was {shorten(old_id, length)}"] = old_id != case_id
        if result.failing_since.get(case_id) == result.run.path.stem:
            marks["new"] = self._has_older_failures
        said = ", ".join(mark for mark, holds in marks.items() if holds)
        return printable(shorten(case_id, length) + (f" ({said})" if said else ""))

    def rankings(self, case_id: str) -> list[tuple[str, Outcome]]:
        """Each older list that differs from today's, and then that one, under their names."""
        sides: list[tuple[str, Outcome]] = []
        for name, change in self._moved(case_id):
            if change.old and sides and same_list(sides[0][1].top, change.old.top):
                sides[0] = f"{sides[0][0]} and {name}", sides[0][1]
            elif change.old:
                sides.append((name, change.old))
        outcome = self.outcomes[case_id]
        return [*sides, ("this run", outcome)] if outcome.error is None else sides

    def why(self, case_id: str, badge: str | None) -> list[Line]:
        """What explains that badge."""
        if (outcome := self.outcomes.get(case_id)) is None:
            return []
        if badge == NO_ANSWER:
            return [Line(self._own_errors[case_id])]
        if badge == UNSTABLE:
            worst = "passes" if outcome.passed else "fails"
            return [Line(f"the repeats differ, and the worst {worst}")]
        if badge == AT_RISK:
            return explain_risks(outcome, self._result)
        if badge != FAIL and (moved := self._moved(case_id)):
            return explain_change(moved[0][1])
        is_about_failing = outcome.failed and badge in (FAIL, Kind.REGRESSED)
        return explain_failure(outcome) if is_about_failing else []

    @cached_property
    def badges(self) -> dict[str, tuple[str, Sequence[str]]]:
        """Each badge, worst first, with its tone and its cases."""
        result, outcomes = self._result, self._result.outcomes
        found = result.gate.findings if result.gate else ()
        blamed = [
            i for finding in found if finding.verdict is Verdict.FAIL for i in finding.case_ids
        ]
        badges: dict[str, tuple[str, list[str]]] = {FAILS_THE_GATE: ("bad loud", blamed)}
        for group in self.groups:
            if group.badge:
                badges.setdefault(group.badge, (group.tone, []))[1].extend(group.case_ids)
        return {
            **badges,
            FAIL: ("bad", _ids(o for o in outcomes if o.failed)),
            "pass": ("good", _ids(o for o in outcomes if o.passed)),
            "quarantined": ("plain", _ids(o for o in outcomes if o.case.quarantined)),
        }

    def worst_first(self) -> Iterator[tuple[str, list[str]]]:
        """Every case of the run, with its badges."""
        badges: dict[str, list[str]] = {i: [] for group in self.groups for i in group.own}
        badges |= {case_id: [] for case_id in self.outcomes}
        for badge, (_, case_ids) in self.badges.items():
            for case_id in set(case_ids):
                badges[case_id].append(badge)
        return ((case_id, own) for case_id, own in badges.items() if case_id in self.outcomes)

    def all_about(self, case_id: str, badges: Sequence[str]) -> list[str]:
        """What its list did, and what explains each of its badges."""
        lines = self.why(case_id, None)
        if not (lines and Kind.REGRESSED in badges):  # There the change explains the failure.
            lines = (self.why(case_id, FAIL) if FAIL in badges else []) + lines
        for badge in filter(badges.__contains__, (NO_ANSWER, UNSTABLE, AT_RISK)):
            lines += self.why(case_id, badge)
        since = self._result.failing_since.get(case_id)
        return [line.text for line in lines] + ([f"failing since {since}"] if since else [])

    def first_screen(self, most_cases: int) -> Iterator[tuple[Group, Sequence[str]]]:
        """The groups of trouble, each with those of its cases that there is room to explain."""
        for group in self.groups:
            if group.is_trouble:
                shown = group.own[:most_cases] if group.is_spelt_out else ()
                most_cases -= len(shown)
                yield group, shown

    def _moved(self, case_id: str) -> list[tuple[str, Change]]:
        """Each older side on which its list differs."""
        changes = ((name, by_id.get(case_id)) for name, by_id in self._changes)
        return [(name, change) for name, change in changes if change and _has_moved(change)]

    @cached_property
    def _has_older_failures(self) -> bool:
        return len(set(self._result.failing_since.values())) > 1

    @cached_property
    def _own_errors(self) -> dict[str, str]:
        """For `diff`, an answer that the old side lacks leaves no verdict either."""
        errors = {
            i: outcome.error for i, outcome in self.outcomes.items() if outcome.error is not None
        }
        for case_id, change in self._leading.items() if self._result.command == "diff" else ():
            if change.new and change.old and change.old.error:
                errors.setdefault(case_id, f"on the old side: {change.old.error}")
        return {case_id: printable(error) for case_id, error in errors.items()}

    def _every_group(self) -> Iterator[Group]:
        result, lead = self._result, self._result.lead
        findings = list(result.findings_to_tell)
        if result.gate and lead and not lead.gate:
            findings += lead.check.findings
        held = [_of_a_finding(finding, result.shared_doubt) for finding in findings]
        errors = list(self._of_errors())
        yield from errors + held if result.verdict is Verdict.NO_VERDICT else held + errors
        yield from self._of_other_regressions()
        yield from self._of_news()
        yield from self._of_asides() if result.answered else ()

    def _of_errors(self) -> Iterator[Group]:
        by_error = defaultdict(list)
        for case_id, error in self.errors.items():
            by_error[error].append(case_id)
        commonest, rest = list(by_error)[:_MOST_ERRORS], list(by_error)[_MOST_ERRORS:]
        for error in commonest:
            is_told_above = error == printable(self._result.stopped or "")
            why = ", since the run stopped" if is_told_above else f": {error}"
            heading = f"No answer for {counted(len(by_error[error]), 'case')}{why}"
            yield _of_an_error(heading, by_error[error], error)
        if ids := [case_id for error in rest for case_id in by_error[error]]:
            others = counted(len(rest), "other error")
            heading = f"No answer for {counted(len(ids), 'case')}, with {others}"
            yield _of_an_error(heading, ids, None)

    def _of_other_regressions(self) -> Iterator[Group]:
        """Those that no finding holds against the run."""
        lead = self._result.lead
        if lead and (ids := lead.regressed_in_quarantine):
            heading = f"{counted(len(ids), 'case')} regressed in quarantine"
            yield Group(heading, "warn", Kind.REGRESSED, ids, is_trouble=True)
        told = set(self._of_kind(Kind.REGRESSED))
        for other in self._result.against[1:]:
            if ids := [i for i in _ids(other.diff.of_kind(Kind.REGRESSED)) if i not in told]:
                badge = f"regressed since {other.side}"
                heading = f"{counted(len(ids), 'other case' if told else 'case')} {badge}"
                is_trouble = other.side == BASELINE
                yield Group(heading, "bad" if is_trouble else "warn", badge, ids, is_trouble)

    def _of_news(self) -> Iterator[Group]:
        result, outcomes = self._result, self._result.outcomes
        slipped = _ids(result.lead.diff.slipped) if result.lead else []
        shaky = {
            *_ids(result.at_risk),
            *_ids(o for o in outcomes if tied_at_cutoff(o, result.options)),
        }
        known = {*self._of_kind(Kind.REGRESSED), *self._long_failing}
        failing = [i for i in _ids(o for o in outcomes if o.failed) if i not in known]
        worse = set(slipped)
        changed = [i for i in self._of_kind(Kind.CHANGED) if i not in worse]
        for title, tone, badge, ids in (
            ("Fixed", "good", Kind.FIXED, self._of_kind(Kind.FIXED)),
            ("Slipped", "warn", "slipped", slipped),
            ("Failing", "bad", FAIL, failing),
            ("Unstable", "warn", UNSTABLE, _ids(o for o in outcomes if o.unstable)),
            ("At risk", "warn", AT_RISK, [i for i in self.outcomes if i in shaky]),
            ("Changed", "plain", Kind.CHANGED, changed),
        ):
            yield Group(f"{title}, {counted(len(ids), 'case')}", tone, badge, ids)

    def _of_asides(self) -> Iterator[Group]:
        if (lead := self._result.lead) is None:
            return
        # A baseline that lists only its passes cannot tell a new case from a failing one.
        added = self._of_kind(Kind.ADDED) if all(lead.diff.old.answers.values()) else []
        unanswered = [i for i in self._of_kind(Kind.UNANSWERED) if i not in self.errors]
        guards = lead.gate and lead.side == BASELINE
        for title, badge, ids in (
            ("Added", Kind.ADDED, added),
            ("Removed", None, self._of_kind(Kind.REMOVED)),
            ("Edited", Kind.EDITED, self._of_kind(Kind.EDITED)),
            ("Unanswered on the old side", None, unanswered),
            ("Labels changed, and both sides are scored by today's", None, lead.relabelled),
            ("Renamed and followed", None, list(lead.renamed)),
            ("Not guarded until the next accept", None, lead.unguarded if guards else []),
            ("Failing in quarantine", None, self._result.spared if lead.gate else []),
            ("Still failing", FAIL, self._long_failing),
        ):
            heading = f"{title}, {counted(len(ids), 'case')}"
            yield Group(heading, "plain", badge, ids, says_it_all=True)

    def _of_kind(self, kind: Kind) -> list[str]:
        return _ids(self._result.lead.diff.of_kind(kind)) if self._result.lead else []

    @cached_property
    def _long_failing(self) -> list[str]:
        """Those that fail, did not regress, and failed on some older side too."""
        changes = (change for against in self._result.against for change in against.diff.changes)
        known = set(_ids(change for change in changes if change.old and change.old.failed))
        known.difference_update(self._of_kind(Kind.REGRESSED))
        return [i for i, outcome in self.outcomes.items() if i in known and outcome.failed]


def _of_a_finding(finding: Finding, shared_doubt: str | None) -> Group:
    doubt = f", but {finding.doubt}" if finding.doubt not in (None, shared_doubt) else ""
    badge = _BADGES_OF_FINDINGS.get(finding.kind, finding.kind.replace("_", " "))
    return Group(
        finding.sentence + doubt,
        TONES[finding.verdict],
        badge,
        list(dict.fromkeys(finding.case_ids)),
        is_trouble=True,
        says_it_all=finding.kind in _OF_THE_FORM,
    )


def _of_an_error(heading: str, ids: Sequence[str], error: str | None) -> Group:
    return Group(heading, "warn", NO_ANSWER, ids, is_trouble=True, says_it_all=True, error=error)


def _ids(items: Iterable[Outcome | Change]) -> list[str]:
    return [item.case.case_id for item in items]


def _has_moved(change: Change) -> bool:
    pair = None if change.kind is Kind.SAME else change.pair
    return pair is not None and not same_list(pair[0].top, pair[1].top)
