"""Pooling what stored runs and the BM25 control recommended into one list of things to judge."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from matchrun.answers import Recommendation
from matchrun.cases.case import Case, Role
from matchrun.commits.clones import Clone
from matchrun.commits.history import with_changes
from matchrun.matchers.base import query_of
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.hashes import HASH_PATTERN, same_commit
from matchrun.plumbing.text import counted, some_of
from matchrun.runs import Run


class Rankings(NamedTuple):
    """The answers of one run."""

    name: str
    by_case: Mapping[str, Sequence[Sequence[Recommendation]]]
    """By case id, a list for each time that the case was asked."""


class Placing(NamedTuple):
    run: str
    rank: int
    confidence: float | None

    def __str__(self) -> str:
        return f"rank {self.rank}" + ("" if self.confidence is None else f" at {self.confidence:g}")


class Card(NamedTuple):
    """A case with one commit to judge. Without a commit, it asks what becomes of a draft."""

    case_id: str
    commit: str | None = None
    subject: str = ""
    placings: tuple[Placing, ...] = ()
    unanswered: bool = False
    """No run answered the case, so a lack of commits proves nothing."""


def pool(cases: Sequence[Case], runs: Sequence[Rankings], *, labelled: bool = False) -> list[Card]:
    """
    A card for each recommended commit that has no label, and a last one for each draft.

    A case's commits are shuffled, the same way every time, so that their order tells no rank.
    With `labelled`, the commits that have a label get a card too.
    """
    cards = []
    for case in cases:
        found = _recommended(case, runs)
        own = [card for card in found if case.role_of(card.commit or "") is Role.UNLABELLED]
        own += labelled_cards(case, found) if labelled else []
        cards += sorted(own, key=_shuffled)
        if case.draft:
            answered = any(run.by_case.get(case.case_id) for run in runs)
            cards.append(Card(case.case_id, unanswered=not answered))
    return cards


def labelled_cards(case: Case, recommended: Sequence[Card] = ()) -> list[Card]:
    """A card for each label of the case: the one in `recommended`, if that has the commit."""
    return [
        next((card for card in recommended if shows(card, label)), Card(case.case_id, label))
        for label in dict.fromkeys(case.labels)
    ]


def shows(card: Card, commit: str) -> bool:
    return card.commit is not None and same_commit(card.commit, commit)


def _recommended(case: Case, runs: Sequence[Rankings]) -> list[Card]:
    """Each commit once, with its first placing in each run."""
    cards: list[Card] = []
    for found, placing in _placings(case, runs):
        place = next((n for n, card in enumerate(cards) if shows(card, found.commit_hash)), None)
        if place is None:
            cards.append(Card(case.case_id, found.commit_hash, found.subject, (placing,)))
        elif cards[place].placings[-1].run != placing.run:
            cards[place] = cards[place]._replace(placings=(*cards[place].placings, placing))
    return cards


def _placings(case: Case, runs: Sequence[Rankings]) -> Iterator[tuple[Recommendation, Placing]]:
    for run in runs:
        for ranking in run.by_case.get(case.case_id, ()):
            for rank, found in enumerate(ranking, start=1):
                if re.fullmatch(HASH_PATTERN, found.commit_hash):
                    yield found, Placing(run.name, rank, found.confidence)


def _shuffled(card: Card) -> bytes:
    return hashlib.sha256(f"{card.case_id} {(card.commit or '')[:7]}".encode()).digest()


def from_run(run: Run, cases: Sequence[Case]) -> Rankings:
    """For the cases that the run asked as they now stand. Raises `InputError` if there is none."""
    asked = {case.case_id: case for case in run.cases}
    shared = [c for c in cases if c.case_id in asked and c.asks_the_same_as(asked[c.case_id])]
    if not shared:
        raise InputError(f"{run.path} asked none of these cases; name its case file with --cases")
    by_case = {
        case.case_id: [
            answer.recommendations[: run.top_k]
            for answer in run.answers[case.case_id]
            if answer.error is None
        ]
        for case in shared
    }
    # Without this, a draft that got no answer would look like one for which nothing was found.
    if unanswered := [case.case_id for case in cases if not by_case.get(case.case_id)]:
        some = f"{counted(len(unanswered), 'case')} ({some_of(unanswered, 5)})"
        log.warning(f"{run.path} holds no answer for {some}")
    return Rankings(f"{run.path.parent.name}/{run.name}", by_case)


def from_bm25(clone: Clone, cases: Sequence[Case], top_k: int) -> Rankings:
    """What BM25 finds among the commits of a clone that WhyLog would index."""
    from matchrun.matchers.bm25 import BM25  # numpy is slow to import.

    indexed = [commit for commit in clone.commits.values() if commit.hash in clone.indexed]
    search = BM25(with_changes(clone, indexed))
    served = (case for case in cases if clone.serves(case.repository_ids))
    by_case = {case.case_id: [search(query_of(case, (), top_k))] for case in served}
    return Rankings(f"BM25 on {clone.path}", by_case)
