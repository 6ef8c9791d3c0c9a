"""The cases that deserve a look, in groups, worst first. A case is named in its first group."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from matchrun.cases.case import Case
from matchrun.gate.verdict import Finding, Verdict
from matchrun.plumbing.text import counted, printable, shorten
from matchrun.reports.content.cases import Line, explain_change, explain_failure, explain_risks
from matchrun.reports.content.overview import TONES
from matchrun.reports.content.result import BASELINE, Against, Result
from matchrun.scoring.changes import Change, Kind, same_list
from matchrun.scoring.outcomes import Outcome, tied_at_cutoff

FAILS_THE_GATE = "fails the gate"
NO_ANSWER = "no answer"
FAIL = "fail"
UNSTABLE = "unstable"
AT_RISK = "at risk"

_BADGES_OF_FINDINGS = {"dropped": "behind a drop", "failed": FAIL}
"""Any other finding's badge is its kind."""
_MOST_ERRORS = 4

# What differs between two occurrences of one error: an id, a time, a port. A status is kept.
_VARYING = re.compile(
    r"((?<!HTTP )(?<![\w+/-])[\w+/-]*\d[\w+/-]*|(?:(?<=[iI][dD][=: ])|(?<=[iI][dD]: ))[\w-]{8,})",
    re.ASCII,
)


class Weight(Enum):
    TROUBLE = auto()
    """It is on the first screen, and in a mail."""
    NEWS = auto()
    ASIDE = auto()
    """Its cases are only named."""


class Group(NamedTuple):
    heading: str
    """It counts the cases, and names none."""
    weight: Weight
    tone: str
    badge: str | None
    case_ids: Sequence[str]
    own: Sequence[str] = ()
    """Those that no group before it has."""
    error: str | None = None

    @property
    def is_aside(self) -> bool:
        return self.weight is Weight.ASIDE

    @property
    def caption(self) -> str:
        """The heading over `own`, which says where the others are."""
        if not (above := len(self.case_ids) - len(self.own)):
            return self.heading
        if not self.own:
            return f"{self.heading}; see above"
        return f"{self.heading}; {counted(above, 'case')} {'is' if above == 1 else 'are'} above"


class Cases:
    """What a report says of its cases."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self.outcomes = {outcome.case.case_id: outcome for outcome in result.outcomes}
        self._changes = [
            (against, {change.case.case_id: change for change in against.diff.changes})
            for against in result.against
        ]
        self._leading = self._changes[0][1] if self._changes else {}

    @cached_property
    def groups(self) -> list[Group]:
        groups, named = [], set[str]()
        for group in self._every_group():
            if group.case_ids or group.weight is Weight.TROUBLE:
                groups.append(group._replace(own=[i for i in group.case_ids if i not in named]))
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

    def moved(self, case_id: str) -> list[tuple[Against, Change]]:
        """The comparisons in which its list differs."""
        changes = ((against, by_id.get(case_id)) for against, by_id in self._changes)
        return [(against, change) for against, change in changes if change and _has_moved(change)]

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
        if badge != FAIL and (moved := self.moved(case_id)):
            return explain_change(moved[0][1])
        return (
            explain_failure(outcome) if outcome.failed and badge in (FAIL, Kind.REGRESSED) else []
        )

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
        lines += [
            line
            for b in (NO_ANSWER, UNSTABLE, AT_RISK)
            if b in badges
            for line in self.why(case_id, b)
        ]
        since = self._result.failing_since.get(case_id)
        return [line.text for line in lines] + ([f"failing since {since}"] if since else [])

    def first_screen(self, most_cases: int) -> Iterator[tuple[Group, Sequence[str]]]:
        """The groups of trouble, each with those of its cases that there is room to explain."""
        for group in self.groups:
            if group.weight is Weight.TROUBLE:
                shown = () if group.badge == NO_ANSWER else group.own[:most_cases]
                most_cases -= len(shown)
                yield group, shown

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
            heading = f"No answer for {counted(len(by_error[error]), 'case')}: {error}"
            yield Group(heading, Weight.TROUBLE, "warn", NO_ANSWER, by_error[error], error=error)
        if ids := [case_id for error in rest for case_id in by_error[error]]:
            others = counted(len(rest), "other error")
            heading = f"No answer for {counted(len(ids), 'case')}, with {others}"
            yield Group(heading, Weight.TROUBLE, "warn", NO_ANSWER, ids)

    def _of_other_regressions(self) -> Iterator[Group]:
        """Those that no finding holds against the run."""
        lead = self._result.lead
        if lead and (ids := lead.regressed_in_quarantine):
            heading = f"{counted(len(ids), 'case')} regressed in quarantine"
            yield Group(heading, Weight.TROUBLE, "warn", Kind.REGRESSED, ids)
        told = set(self._of_kind(Kind.REGRESSED))
        for other in self._result.against[1:]:
            if ids := [i for i in _ids(other.diff.of_kind(Kind.REGRESSED)) if i not in told]:
                badge = f"regressed since {other.side}"
                heading = f"{counted(len(ids), 'other case' if told else 'case')} {badge}"
                if other.side == BASELINE:
                    yield Group(heading, Weight.TROUBLE, "bad", badge, ids)
                else:
                    yield Group(heading, Weight.NEWS, "warn", badge, ids)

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
            yield Group(f"{title}, {counted(len(ids), 'case')}", Weight.NEWS, tone, badge, ids)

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
            yield Group(f"{title}, {counted(len(ids), 'case')}", Weight.ASIDE, "plain", badge, ids)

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
    case_ids = list(dict.fromkeys(finding.case_ids))
    return Group(finding.sentence + doubt, Weight.TROUBLE, TONES[finding.verdict], badge, case_ids)


def _ids(items: Iterable[Outcome | Change]) -> list[str]:
    return [item.case.case_id for item in items]


def _has_moved(change: Change) -> bool:
    pair = None if change.kind is Kind.SAME else change.pair
    return pair is not None and not same_list(pair[0].top, pair[1].top)
