"""Two things that change a list though the matcher is the same: ties, and a growing index."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from matchrun.answers import Recommendation
from matchrun.cases.case import UNLABELLED, Case
from matchrun.plumbing.hashes import CommitSet, same_commit
from matchrun.scoring.changes import place_of
from matchrun.scoring.outcomes import ROUNDING, Outcome


def can_tie(recommendations: Iterable[Recommendation]) -> bool:
    """A matcher with one constant confidence, or none, says all that it means by its order."""
    return len({r.confidence for r in recommendations} - {None}) > 1


def with_ties_undone(old: Outcome, new: Outcome, top_k: int) -> tuple[Recommendation, ...]:
    """The new list, with the commits that are tied on both sides back in their old order."""
    listed = (
        _with_last_places_restored(old, new) if len(old.top) == len(new.top) == top_k else new.top
    )
    places = [place_of(commit, old) for commit in listed]
    undone = list(listed)
    for confidence, run in groupby(range(len(listed)), key=lambda i: listed[i].confidence):
        tied_before = defaultdict(list)
        for index in run:
            if (place := places[index]) and None not in (confidence, place[1].confidence):
                tied_before[place[1].confidence].append((place[0], index))
        for tie in tied_before.values():
            for (_, slot), (_, source) in zip(tie, sorted(tie), strict=True):
                undone[slot] = listed[source]
    return tuple(undone)


def _with_last_places_restored(old: Outcome, new: Outcome) -> Sequence[Recommendation]:
    """A tie for the last place reaches past K, so a swap brings in a commit that was unseen."""
    last = old.top[-1].confidence
    if last is None or new.top[-1].confidence != last:
        return new.top
    before, now = (CommitSet(r.commit_hash for r in side.top) for side in (old, new))
    pushed_out = (r for r in old.top if r.confidence == last and r.commit_hash not in now)
    return [
        next(pushed_out, r) if r.confidence == last and r.commit_hash not in before else r
        for r in new.top
    ]


def kept_confidences(old: Outcome, new: Outcome, point: float) -> bool:
    """Whether each commit that is in both lists kept its confidence, to within a point."""
    for commit in new.top:
        if commit.commit_hash and (place := place_of(commit, old)):
            before, now = place[1].confidence, commit.confidence
            if before != now and (
                before is None or now is None or abs(now - before) > point + ROUNDING
            ):
                return False
    return True


def places_of_arrivals(old: Outcome, new: Outcome, old_case: Case, known: CommitSet) -> list[int]:
    """Where the new list has a commit that may have joined the index since the old one.

    A label that was given since then does not make a commit any older.
    """
    before = CommitSet(commit.commit_hash for commit in old.top)
    return [
        place
        for place, commit in enumerate(r.commit_hash for r in new.top)
        if commit and commit not in known and commit not in before
        if UNLABELLED in (new.roles[place], old_case.role_of(commit))
    ]


def count_newcomers(new: Outcome, arrivals: Iterable[int]) -> int:
    """The arrivals that are confident, and still unlabelled."""
    places = (i for i in arrivals if new.grade.confident[i] and new.roles[i] is UNLABELLED)
    return len(CommitSet(new.top[place].commit_hash for place in places))


def has_only_grown(
    old: Outcome, new: Outcome, arrivals: Sequence[int], top_k: int, *, ties: bool
) -> bool:
    """Whether the new list is the old one with `arrivals` slotted in, and cut at K."""
    if not any(new.grade.confident[place] for place in arrivals):
        return False
    kept = [commit for place, commit in enumerate(new.top) if place not in arrivals]
    distinct = CommitSet(new.top[place].commit_hash for place in arrivals)
    if len(kept) > len(old.top) or len(distinct) < len(arrivals):
        return False
    pairs = zip(old.top, kept, strict=False)
    if not all(same_commit(was.commit_hash, now.commit_hash) for was, now in pairs):
        return False
    # A commit that scored above the last place was lost, and not pushed out.
    last, gone = new.top[-1].confidence or 0, (r.confidence or 0 for r in old.top[len(kept) :])
    return all(len(new.top) == top_k and (was < last or (ties and was == last)) for was in gone)
