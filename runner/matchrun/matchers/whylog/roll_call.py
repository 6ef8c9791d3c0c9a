"""Finding out which commits a service holds, though it has no call that lists them.

A commit that comes back in any answer is there. One that stays silent, even when its own subject is
asked, is either lost or hidden by the matcher. To tell which, a twin of it is indexed under an id
that no run searches. A matcher that returns the twin with room to spare would have returned the
commit.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import TypeVar

from msgspec import structs

from matchrun.answers import Query, Recommendation
from matchrun.commits.clones import Clones
from matchrun.commits.patches import ChangedFile, Patch, read_patches
from matchrun.corpus import Corpus, Entry
from matchrun.matchers.failures import AskError, FatalError
from matchrun.matchers.retrying import Attempts
from matchrun.matchers.whylog.indexing import Indexer, Record
from matchrun.matchers.whylog.requests import MAX_TOP_K
from matchrun.matchers.whylog.service import WhyLogSession
from matchrun.plumbing.hashes import same_commit
from matchrun.plumbing.parallel import in_parallel
from matchrun.plumbing.text import normalise

SAMPLE_SIZE = 3
_ROOM = 5  # A twin has another id and another summary, so it scores a little differently.
_HIGHEST_FLOOR = 80

T = TypeVar("T")


def sample(items: Sequence[T]) -> list[T]:
    """The last, the first and the middle. A load that stopped, or a backup, lacks the last."""
    return [items[i] for i in dict.fromkeys((len(items) - 1, 0, len(items) // 2)) if items]


class RollCall:
    """It speaks in aliases, and raises `FatalError` when it gets no answer."""

    def __init__(self, session: WhyLogSession, corpus: Corpus, clones: Clones) -> None:
        self._session, self._corpus, self._clones = session, corpus, clones
        self._twins = Indexer(session.transport, corpus, Record())
        self.heard: set[Entry] = set()
        self._lists: dict[tuple[object, ...], Sequence[Recommendation]] = {}
        self._floor: float | None = None
        self._margin = 0.0
        self.subjects: dict[str, str] = {}
        """By real hash. The clones supply those that are not given."""
        self.questions: dict[Entry, Query] = {}
        """A case that is known to have got the commit, as it is sent."""

    def see(self, listed: Sequence[Recommendation]) -> None:
        """Learns how low the matcher goes, outright and under the best of a list."""
        if shown := _confidences(listed):
            self._floor = min(*shown, self._floor or _HIGHEST_FLOOR)
            self._margin = max(self._margin, max(shown) - min(shown))

    def can_call(self, entries: Sequence[Entry]) -> list[Entry]:
        """Those whose subject is known, or a case that got them."""
        unknown = {entry.commit for entry in entries} - self.subjects.keys()
        self.subjects |= self._clones.subjects(unknown)
        return [entry for entry in entries if self._questions_for(entry)]

    async def silent(self, entries: Sequence[Entry], enough: int | None = None) -> list[Entry]:
        """Those that do not come back. It stops once it has found `enough` of them."""
        unheard = [entry for entry in entries if entry not in self.heard]
        self.can_call(unheard)
        called: set[Entry] = set()

        async def call(entry: Entry) -> None:
            if not await self._answers(entry):
                called.add(entry)

        due = takewhile(lambda _: enough is None or len(called) < enough, unheard)
        await in_parallel(due, call, self._session.retrier.limits["concurrency"])
        return [entry for entry in unheard if entry in called and entry not in self.heard]

    async def holds_any(self, entries: Sequence[Entry]) -> bool:
        for entry in self.can_call(entries):
            if self.heard.intersection(entries) or await self._answers(entry):
                return True
        return False

    async def twin_answers(self, entry: Entry, *, needs_room: bool = True) -> bool:
        """Whether a fresh copy of a silent commit comes back, which shows that it is lost.

        It is searched together with the corpus, so that it meets the same rivals.
        """
        subject = self.subjects.get(entry.commit) or self._questions_for(entry)[0].title
        # Without a clone, a commit of that subject is the nearest thing to a copy.
        nearest = Patch(
            entry.commit, subject, [ChangedFile("subject", f"@@ -0,0 +1 @@\n+{subject}")]
        )
        copies = list(read_patches(self._clones.homes_of([entry.commit])))
        twin = entry.twin()
        try:
            await self._twins.index(twin, copies[0] if copies else nearest)
        except AskError as error:
            raise _unanswered(error) from None
        for question in self._questions_for(entry):
            least = self._with_room(await self._list_for(entry, question)) if needs_room else 0
            ids = (*question.repository_ids, twin.spare_id)
            listed = await self._list_for(entry, structs.replace(question, repository_ids=ids))
            if any(
                same_commit(c.commit_hash, twin.alias) and c.is_confident(least) for c in listed
            ):
                return True
        return False

    def _with_room(self, rivals: Sequence[Recommendation]) -> float:
        """A confidence that is well inside any floor or margin that the matcher may have."""
        if self._floor is None:
            return 0
        return max(self._floor, max(_confidences(rivals), default=0) - self._margin) + _ROOM

    def _questions_for(self, entry: Entry) -> list[Query]:
        subject = normalise(self._corpus.disguised(self.subjects.get(entry.commit, "")))
        own = [Query(subject, repository_ids=(entry.spare_id,))] if subject else []
        return [*own, *filter(None, [self.questions.get(entry)])]

    async def _answers(self, entry: Entry) -> bool:
        for question in self._questions_for(entry):
            if entry not in self.heard:
                self.see(await self._list_for(entry, question))
        return entry in self.heard

    async def _list_for(self, entry: Entry, question: Query) -> Sequence[Recommendation]:
        key = (question.title, question.reasons, question.repository_ids)
        if key not in self._lists:
            query = structs.replace(question, top_k=MAX_TOP_K)
            attempts = Attempts(self._session.retrier, f"roll call of {entry.commit[:7]}")
            try:
                (answer,) = await self._session.match([query], attempts)
            except AskError as error:
                raise _unanswered(error) from None
            self._lists[key] = answer.recommendations
            named = (self._corpus.by_alias(c.commit_hash) for c in answer.recommendations)
            self.heard.update(filter(None, named))
        return self._lists[key]


def _confidences(listed: Iterable[Recommendation]) -> list[float]:
    return [commit.confidence for commit in listed if commit.confidence is not None]


def _unanswered(error: AskError) -> FatalError:
    return FatalError(f"cannot tell whether the service holds the corpus: {error}")
