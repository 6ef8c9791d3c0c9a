"""What changed between two runs, with both judged by the newer labels and the same rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Protocol

from matchrun.answers import Recommendation
from matchrun.cases.case import Case
from matchrun.hashes import same_commit
from matchrun.scoring.metrics import Summary, summarise
from matchrun.scoring.outcomes import Answers, Outcome, Rules, judge_repeats
from matchrun.scoring.significance import Significance, significance


class Side(Protocol):
    @property
    def cases(self) -> Sequence[Case]: ...
    @property
    def answers(self) -> Answers: ...
    @property
    def top_k(self) -> int | None: ...
    @property
    def repeat(self) -> int: ...


class Kind(StrEnum):
    REGRESSED = "regressed"
    FIXED = "fixed"
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"
    EDITED = "edited"
    UNANSWERED = "unanswered"
    SAME = "same"


COMPARED = (Kind.REGRESSED, Kind.FIXED, Kind.CHANGED, Kind.SAME)


class Change(NamedTuple):
    kind: Kind
    case: Case
    old: Outcome | None
    new: Outcome | None


@dataclass(frozen=True)
class Diff:
    rules: Rules
    asked_k: tuple[int | None, int | None]
    """The K that the old and the new side asked for."""
    repeats: tuple[int, int]
    changes: list[Change]
    """One for every case of either side."""

    def of_kind(self, kind: Kind) -> list[Change]:
        return [change for change in self.changes if change.kind is kind]

    @cached_property
    def pairs(self) -> list[tuple[Outcome, Outcome]]:
        """The cases compared: asked alike and answered on both sides."""
        return [(c.old, c.new) for c in self.changes if c.kind in COMPARED and c.old and c.new]

    @cached_property
    def old_summary(self) -> Summary:
        return summarise(old for old, _ in self.pairs)

    @cached_property
    def new_summary(self) -> Summary:
        return summarise(new for _, new in self.pairs)

    @cached_property
    def significance(self) -> Significance:
        return significance(self.pairs)

    def delta(self, metric: str) -> float:
        return self.new_summary.value(metric) - self.old_summary.value(metric)


def compare(old: Side, new: Side, rules: Rules) -> Diff:
    """At the smaller K and the fewer repeats: the worst of four is no match for one answer."""
    rules = replace(rules, top_k=min(k for k in (rules.top_k, old.top_k, new.top_k) if k))
    earlier = {case.case_id: case for case in old.cases}
    changes = []
    for case in new.cases:
        asked, answers = earlier.pop(case.case_id, None), new.answers[case.case_id]
        if asked is None:
            changes.append(Change(Kind.ADDED, case, None, judge_repeats(case, answers, rules)))
            continue
        before = judge_repeats(case, old.answers[case.case_id][: new.repeat], rules)
        after = judge_repeats(case, answers[: old.repeat], rules)
        kind = _kind(before, after) if case.asks_the_same_as(asked) else Kind.EDITED
        changes.append(Change(kind, case, before, after))
    changes += [
        Change(Kind.REMOVED, case, judge_repeats(case, old.answers[case.case_id], rules), None)
        for case in earlier.values()
    ]
    return Diff(rules, (old.top_k, new.top_k), (old.repeat, new.repeat), changes)


def _kind(old: Outcome, new: Outcome) -> Kind:
    if old.error is not None or new.error is not None:
        return Kind.UNANSWERED
    if old.passed != new.passed:
        return Kind.REGRESSED if old.passed else Kind.FIXED
    same = len(old.top) == len(new.top) and all(map(_same_recommendation, old.top, new.top))
    return Kind.SAME if same else Kind.CHANGED


def _same_recommendation(old: Recommendation, new: Recommendation) -> bool:
    return old.confidence == new.confidence and _same_hash(old, new)


def _same_hash(one: Recommendation, other: Recommendation) -> bool:
    return one.commit_hash == other.commit_hash or same_commit(one.commit_hash, other.commit_hash)


def place_of(commit: Recommendation, outcome: Outcome) -> tuple[int, Recommendation] | None:
    """The rank and entry of `commit` in the whole stored list, past K too."""
    for rank, listed in enumerate(outcome.answer.recommendations, start=1):
        if _same_hash(listed, commit):
            return rank, listed
    return None


def moved_parts(old: Recommendation, new: Recommendation) -> list[tuple[str, float, float]]:
    """The parts of `score_breakdown` that differ, each with its old and new value."""
    before = dict(old.breakdown)
    return [
        (name, before[name], value)
        for name, value in new.breakdown
        if name != "total" and before.get(name, value) != value
    ]
