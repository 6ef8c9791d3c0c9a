"""Which cases are held out together, so that nothing is scored on what it was fitted to."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from matchrun.cases.case import Case
from matchrun.cases.meetings import meeting_of

GROUP_TAG = "group:"
MOST_FOLDS = 10


def groups_of(cases: Sequence[Case]) -> list[str]:
    """Each case's group, which is empty unless its meeting has a case with exactly one such tag.

    A meeting is never split: it goes whole to the group that most of its cases name.
    """
    votes: dict[Hashable, Counter[str]] = defaultdict(Counter)
    for case in cases:
        named = {tag.removeprefix(GROUP_TAG) for tag in case.tags if tag.startswith(GROUP_TAG)}
        votes[meeting_of(case)].update(named if len(named) == 1 else ())
    winners = {key: max(sorted(own), key=own.__getitem__, default="") for key, own in votes.items()}
    return [winners[meeting_of(case)] for case in cases]


def folds_of(cases: Sequence[Case]) -> list[int]:
    """Each case's fold, from 0. A group is a fold, and meetings outside any are dealt out.

    With fewer than two groups, all the meetings are. Past `MOST_FOLDS`, groups share folds.
    """
    groups = groups_of(cases)
    names = sorted(set(groups) - {""})
    if len(names) < 2:
        names, groups = [], [""] * len(cases)
    count = min(len(names) or MOST_FOLDS, MOST_FOLDS)
    blocks = [group or (meeting_of(case),) for case, group in zip(cases, groups, strict=True)]
    # Sorted, so that the order of the case file decides nothing.
    dealt = [*names, *sorted(set(blocks) - set(names), key=repr)]
    folds = {block: place % count for place, block in enumerate(dealt)}
    return [folds[block] for block in blocks]
