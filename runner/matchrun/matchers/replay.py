"""A recorded run that answers as the service did."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from matchrun.answers import Answer, Query
from matchrun.matchers.failures import AskError
from matchrun.plumbing.files import JsonObject


class Replay:
    """What was not recorded is an error: an empty list would read as a true no-match."""

    def __init__(
        self,
        recorded: Sequence[tuple[Query, Answer]],
        commits_of: Callable[[Answer, Sequence[int]], list[JsonObject]],
    ) -> None:
        """`commits_of` gives an answer's list as the service wrote it, from those repositories."""
        self._commits_of = commits_of
        self._by_title = defaultdict(list)
        for query, answer in recorded:
            self._by_title[query.title].append((query, answer))

    def __call__(self, query: Query) -> list[JsonObject]:
        asked, answer = self._recorded(query)
        wanted = set(query.repository_ids)
        if asked.repository_ids and wanted.isdisjoint(asked.repository_ids):
            return []
        if answer.error is not None:
            raise AskError(f"the recorded run got an error for it: {answer.error}")
        commits = self._commits_of(answer, asked.repository_ids or query.repository_ids)
        was_cut = len(commits) >= asked.top_k
        if not wanted.issuperset(asked.repository_ids):
            commits = [c for c in commits if (c or {}).get("repository_id") in (None, *wanted)]
        if was_cut and len(commits) < query.top_k:
            raise AskError(f"only its first {len(commits)} commits were recorded; lower top_k")
        return commits[: query.top_k]

    def _recorded(self, query: Query) -> tuple[Query, Answer]:
        fitting = self._by_title.get(query.title)
        if not fitting:
            raise AskError("it was not recorded")
        if query.reasons:
            fitting = [found for found in fitting if found[0].reasons == query.reasons]
        if len(fitting) > 1:
            fitting = [
                found for found in fitting if found[0].application_id == query.application_id
            ]
        if not fitting:
            raise AskError("it was not recorded with these reasons and application_id")
        return fitting[0]
