"""How a search by words alone, BM25, fares on the cases that the matcher missed."""

from collections.abc import Sequence
from typing import NamedTuple

from matchrun.cases.case import Case
from matchrun.commits.clones import Clones
from matchrun.commits.history import Commit, read_log, with_changes
from matchrun.corpus import Corpus
from matchrun.matchers.base import query_of
from matchrun.matchers.bm25 import BM25, resolve_tip
from matchrun.plumbing.hashes import CommitSet

DEPTH = 100


class Control(NamedTuple):
    rank: int | None
    """Of the first expected commit, if it is among the first `DEPTH` that share a word."""
    is_in_history: bool
    """Whether any expected commit was among those searched."""

    def in_words(self, top_k: int) -> str:
        if not self.is_in_history:
            return "it is a merge, or is not in the history of HEAD or in the corpus"
        if self.rank is None:
            return f"not in its first {DEPTH}, so words alone would not have found it"
        would = "would not" if self.rank > top_k else "would"
        return f"rank {self.rank}, so words alone {would} have found it"


def controls_of(cases: Sequence[Case], clones: Clones, corpus: Corpus | None) -> dict[str, Control]:
    """By case id. There are none without a clone."""
    if not (cases and clones):
        return {}
    history = _searched(clones, corpus)
    search, searched = BM25(history, floor=1), CommitSet(commit.hash for commit in history)
    controls = {}
    for case in cases:
        expected = CommitSet(case.expected_commit_hashes)
        ranked = enumerate(search(query_of(case, (), DEPTH)), start=1)
        rank = next((rank for rank, commit in ranked if commit.commit_hash in expected), None)
        controls[case.case_id] = Control(rank, any(commit in searched for commit in expected))
    return controls


def _searched(clones: Clones, corpus: Corpus | None) -> list[Commit]:
    """What the run searched: the corpus, or else each clone's history."""
    if corpus:
        homes = clones.homes_of(dict.fromkeys(entry.commit for entry in corpus.entries))
        logs = {r: read_log(r, "--no-walk", only=held) for r, held in homes.items() if held}
    else:
        logs = {r: read_log(r, resolve_tip(r)) for r in clones}
    return [commit for clone, log in logs.items() for commit in with_changes(clone, log)]
