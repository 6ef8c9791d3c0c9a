"""Telling a commit that a live index crowded out from one that the matcher dropped.

WhyLog scores only the commits nearest to a question. New ones can push an old one out of that
pool, and score too low to show in any list. A larger K widens the pool, and a match is free.
"""

from collections.abc import Awaitable, Callable, Sequence

from msgspec import structs

from matchrun.answers import Answer, Query
from matchrun.cases.case import RIGHT, Case
from matchrun.matchers.whylog.requests import MAX_TOP_K
from matchrun.plumbing.hashes import CommitSet
from matchrun.plumbing.text import normalise
from matchrun.runs import Run

Match = Callable[[Sequence[Query]], Awaitable[list[Answer]]]


class Crowding:
    """`past` has the runs that this one will be compared with."""

    def __init__(self, cases: Sequence[Case], past: Sequence[Run]) -> None:
        self._cases = {_key(case): case for case in cases} if past else {}
        self._past = [{_key(case): run.answers[case.case_id] for case in run.cases} for run in past]

    async def checked(self, match: Match, queries: Sequence[Query]) -> list[Answer]:
        """If a list has lost a commit, matches with the widest pool to see whether it returns."""
        answers = await match(queries)
        missing = list(map(self._missing, queries, answers))
        if not any(missing):
            return answers
        wider = await match([structs.replace(query, top_k=MAX_TOP_K) for query in queries])
        return [
            structs.replace(answer, crowded_out=any(commit in _commits(wide) for commit in gone))
            for answer, gone, wide in zip(answers, missing, wider, strict=True)
        ]

    def _missing(self, query: Query, answer: Answer) -> list[str]:
        """Only a right commit can be a loss, and one that came in is evidence enough."""
        key, missing = (query.title, query.application_id), list[str]()
        for old in (old for answers in self._past for old in answers.get(key, ())):
            before, now = _commits(old, query.top_k), _commits(answer, query.top_k)
            if query.top_k < MAX_TOP_K and all(commit in before for commit in now):
                missing += [commit for commit in before if commit not in now]
        return [commit for commit in missing if self._cases[key].role_of(commit) in RIGHT]


def _key(case: Case) -> tuple[str, int | None]:
    """As a query has it, so that a renamed case is followed."""
    return normalise(case.application_title), case.application_id


def _commits(answer: Answer, top_k: int = MAX_TOP_K) -> CommitSet:
    return CommitSet(commit.commit_hash for commit in answer.recommendations[:top_k])
