"""What a git repository adds: the expected commits' subjects, and where BM25 ranks them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from matchrun.cases.case import Case
from matchrun.commits.git import Repository
from matchrun.commits.history import Commit, read_log
from matchrun.commits.lookup import object_kinds
from matchrun.matchers.base import query_of
from matchrun.matchers.bm25 import BM25, sample_commits
from matchrun.plumbing.hashes import CommitSet, same_commit
from matchrun.plumbing.text import printable, shorten

CONTROL_DEPTH = 100


class Control(NamedTuple):
    """How a search by words alone fares on one case."""

    rank: int | None
    """Of the first expected commit, if it is among the first `CONTROL_DEPTH` that share a word."""
    is_in_history: bool
    """Whether any expected commit was among those searched."""


def subjects_in(repository: Repository, hashes: Sequence[str]) -> dict[str, str]:
    """Of those that name one commit there, on any branch."""
    kinds = object_kinds(repository, hashes) if hashes else {}
    full = {name: found for name, (found, kind) in kinds.items() if kind == "commit"}
    commits = read_log(repository, "--no-walk", only=full.values()) if full else []
    subjects = {commit.hash: printable(shorten(commit.subject, 200)) for commit in commits}
    return {name: subjects[found] for name, found in full.items()}


def subjects_in_the_sample(hashes: Sequence[str]) -> dict[str, str]:
    """The bundled sample is no git repository, so no user could name it."""
    return {h: c.subject for c in sample_commits() for h in hashes if same_commit(h, c.hash)}


def controls_of(cases: Iterable[Case], history: Sequence[Commit]) -> dict[str, Control]:
    """By case id."""
    search, searched = BM25(history, floor=1), CommitSet(commit.hash for commit in history)
    controls = {}
    for case in cases:
        expected = CommitSet(case.expected_commit_hashes)
        ranked = enumerate(search(query_of(case, (), CONTROL_DEPTH)), start=1)
        rank = next((rank for rank, commit in ranked if commit.commit_hash in expected), None)
        controls[case.case_id] = Control(rank, any(commit in searched for commit in expected))
    return controls
