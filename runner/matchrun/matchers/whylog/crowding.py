"""Telling a commit that a live index crowded out from one that the matcher dropped.

WhyLog scores only the commits nearest to a question. New ones can push an old one out of that
pool, and score too low to show in any list. A larger K widens the pool, and a match is free.
"""

from collections.abc import Awaitable, Callable, Sequence

from msgspec import structs

from matchrun.answers import Answer, Query
from matchrun.matchers.whylog.requests import MAX_TOP_K
from matchrun.plumbing.hashes import CommitSet
from matchrun.runs import Run

Match = Callable[[Sequence[Query]], Awaitable[list[Answer]]]


class Crowding:
    def __init__(self, accepted: Run | None) -> None:
        self._accepted: dict[tuple[str, int | None], Sequence[Answer]] = {}
        if accepted:  # By the question, so that a renamed case is followed.
            for case in accepted.cases:
                key = case.application_title, case.application_id
                self._accepted[key] = accepted.answers[case.case_id]

    async def checked(self, match: Match, queries: Sequence[Query]) -> list[Answer]:
        """Matches again with the widest pool if a list has only shrunk, and marks what returns."""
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
        """A commit that came in is evidence enough of another index."""
        old = self._accepted.get((query.title, query.application_id))
        if not old or query.top_k == MAX_TOP_K:
            return []
        before, now = _commits(old[0]), _commits(answer)
        has_only_shrunk = len(now) < len(before) and all(commit in before for commit in now)
        return [commit for commit in before if commit not in now] if has_only_shrunk else []


def _commits(answer: Answer) -> CommitSet:
    return CommitSet(commit.commit_hash for commit in answer.recommendations)
