"""What became of each case between two sides. Both are judged by the new side's labels."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from matchrun.answers import Recommendation
from matchrun.cases.case import UNLABELLED, Case
from matchrun.options import Scoring
from matchrun.plumbing.hashes import CommitSet, same_commit
from matchrun.runs import Run
from matchrun.scoring.outcomes import Outcome, judge_repeats
from matchrun.scoring.sides import counterparts


class Kind(StrEnum):
    REGRESSED = "regressed"
    FIXED = "fixed"
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"
    EDITED = "edited"
    UNANSWERED = "unanswered"
    SAME = "same"


class Change(Struct, frozen=True, gc=False):
    kind: Kind
    case: Case
    old: Outcome | None
    """None for a case that was added, and for one of which only the pass is known."""
    new: Outcome | None
    old_case: Case | None = None
    """The case with the id and labels that the old side had for it."""
    edited: bool = False
    """Whether the question differs. The kind says so too, unless the verdict turned."""
    regrouped: bool = False
    """Whether its meeting has other members."""
    outdated: bool = False
    """Whether the old answer passed by labels that no longer hold, as after a rebase."""

    @property
    def pair(self) -> tuple[Outcome, Outcome] | None:
        """Both outcomes, where both sides have an answer."""
        old, new = self.old, self.new
        return (old, new) if old and new and self.kind is not Kind.UNANSWERED else None

    @property
    def arrivals(self) -> list[str]:
        """The commits that came into the first K."""
        if self.kind is Kind.SAME or self.pair is None:
            return []
        old, new = ([r.commit_hash for r in side.top if r.commit_hash] for side in self.pair)
        before = CommitSet(old)
        return [commit for commit in new if commit not in before]

    @property
    def relabelled(self) -> bool:
        return self.old_case is not None and not self.case.is_labelled_like(self.old_case)

    @property
    def is_comparable(self) -> bool:
        """Whether a difference in its answer cannot be put down to the case itself."""
        return self.old_case is not None and not (self.edited or self.regrouped or self.outdated)

    @property
    def is_guarded(self) -> bool:
        """Whether it passed on the old side, and is outside quarantine."""
        if not self.case.is_gated or self.kind is Kind.ADDED:
            return False
        return self.old is None or self.old.passed or self.outdated


def changes_between(old: Run, new: Run, options: Scoring) -> Iterator[Change]:
    """One for each case of either side, but for drafts and for what a filter kept out."""
    earlier = counterparts(old, new)
    for case in new.cases:
        if case.case_id in earlier:
            yield _of_a_shared_case(case, *earlier[case.case_id], old, new, options)
        elif not case.draft:
            after = judge_repeats(case, new.answers[case.case_id], options)
            yield Change(Kind.ADDED, case, None, after)
    followed = {old_case.case_id for old_case, _ in earlier.values()}
    for case in new.would_ask([c for c in old.cases if c.case_id not in followed and not c.draft]):
        answers = old.answers[case.case_id]
        before = judge_repeats(case, answers, options) if answers else None
        yield Change(Kind.REMOVED, case, before, None, case)


def _of_a_shared_case(
    case: Case, old_case: Case, edited: bool, old: Run, new: Run, options: Scoring
) -> Change:
    # The same number of repeats: the worst of four is no match for one answer.
    old_answers = old.answers[old_case.case_id][: new.repeat]
    after = judge_repeats(case, new.answers[case.case_id][: old.repeat], options)
    if not old_answers:
        return Change(_since_a_pass(after), case, None, after, case)
    before = judge_repeats(case, old_answers, options)
    outdated = not (old_case.draft or case.is_labelled_like(old_case)) and _is_outdated(
        judge_repeats(old_case, old_answers, options), before, after
    )
    # A baseline that stores no shapes does not store meetings either.
    regrouped = before.answer.meeting != after.answer.meeting and before.answer.shape is not None
    if before.error is not None or after.error is not None:
        kind = Kind.UNANSWERED
    elif after.failed and before.passed:
        kind = Kind.REGRESSED
    elif after.passed and before.failed and not outdated:
        kind = Kind.FIXED
    elif edited:
        kind = Kind.EDITED
    else:
        kind = Kind.SAME if same_list(before.top, after.top) else Kind.CHANGED
    return Change(kind, case, before, after, old_case, edited, regrouped, outdated)


def _is_outdated(as_it_was: Outcome, before: Outcome, after: Outcome) -> bool:
    """The first two are the old answer, by its own labels and by today's."""
    if not as_it_was.passed or before.failed:
        return as_it_was.passed
    # Where a label has moved, the old answer still passes by the others, but has lost that hit.
    listed = CommitSet(commit.commit_hash for commit in after.top)
    hits = as_it_was.hashes_at(as_it_was.grade.hits)
    return (
        after.passed
        and any(after.case.role_of(h) is UNLABELLED and h not in listed for h in hits)
        and any(as_it_was.case.role_of(h) is UNLABELLED for h in after.case.expected_commit_hashes)
    )


def _since_a_pass(new: Outcome) -> Kind:
    return Kind.SAME if new.passed else Kind.REGRESSED if new.failed else Kind.UNANSWERED


def same_list(old: tuple[Recommendation, ...], new: tuple[Recommendation, ...]) -> bool:
    return old == new or (
        len(old) == len(new)
        and all(
            a.confidence == b.confidence and same_commit(a.commit_hash, b.commit_hash)
            for a, b in zip(old, new, strict=True)
        )
    )


def place_of(commit: Recommendation, outcome: Outcome) -> tuple[int, Recommendation] | None:
    """The rank and entry of `commit` in the whole stored list, past K too."""
    for rank, listed in enumerate(outcome.answer.recommendations, start=1):
        if same_commit(listed.commit_hash, commit.commit_hash):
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
