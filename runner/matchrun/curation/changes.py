"""Grouping a history into changes, whether it is merged, squashed or linear."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matchrun.commits.history import Commit
from matchrun.curation.messages import tickets

MOST_COMMITS_IN_A_CHANGE = 20

_MERGES_A_MAIN_LINE = re.compile(
    r"Merge (?:remote-tracking )?branch '"
    r"(?:\S+/)?(?:main|master|develop|dev|trunk|unstable|\d+\.\S+)'"
)


class Change(NamedTuple):
    commits: list[Commit]
    """Oldest first, without merges."""
    merge: Commit | None = None


def group_changes(history: Sequence[Commit]) -> list[Change]:
    """`history` has the tip first. The changes come oldest first."""
    changes: list[Change] = []
    for change in _by_merge(history):
        if changes and _continues(changes[-1], change):
            changes[-1].commits.extend(change.commits)
        else:
            changes.append(change)
    return changes


def _continues(earlier: Change, later: Change) -> bool:
    """In a linear history, neighbours that name one ticket are one change."""
    if earlier.merge or later.merge or len(earlier.commits) >= MOST_COMMITS_IN_A_CHANGE:
        return False
    return bool(tickets(earlier.commits[-1].subject) & tickets(later.commits[0].subject))


def _by_merge(history: Sequence[Commit]) -> Iterator[Change]:
    unseen = {commit.hash: commit for commit in history}

    def line_from(tip: str) -> list[Commit]:
        """First parents, newest first, down to where the line joins one already walked."""
        line = []
        while commit := unseen.pop(tip, None):
            line.append(commit)
            tip = commit.parents[0] if commit.parents else ""
        return line

    pending = line_from(history[0].hash)
    while pending:
        commit = pending.pop()
        if not commit.is_merge:
            yield Change([commit])
        for parent in commit.parents[1:]:
            side = line_from(parent)
            own = [merged for merged in reversed(side) if not merged.is_merge]
            # A branch that gathers other branches is a main line too, not one change.
            gathers = any(p in unseen for merged in side for p in merged.parents[1:])
            too_long = len(own) > MOST_COMMITS_IN_A_CHANGE
            if gathers or too_long or _MERGES_A_MAIN_LINE.match(commit.subject):
                pending += side
            elif own:
                yield Change(own, commit)
