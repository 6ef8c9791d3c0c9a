"""Finding out which commits a service holds, though it has no call that lists them.

A commit that comes back in any answer is there. One that stays silent, even when its own subject is
asked, is either lost or hidden by the matcher. To tell which, a twin of it is indexed under an id
that no run searches. A matcher that returns the twin would have returned the commit.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import TypeVar

from msgspec import structs

from matchrun.answers import Query
from matchrun.commits.patches import ChangedFile, Clones, Patch, read_patches
from matchrun.corpus import Corpus, Entry
from matchrun.matchers.failures import AskError, FatalError
from matchrun.matchers.retrying import Attempts, Retrier
from matchrun.matchers.whylog.indexing import Indexer, Record, in_parallel
from matchrun.matchers.whylog.requests import MAX_TOP_K
from matchrun.matchers.whylog.service import WhyLogSession
from matchrun.plumbing.hashes import CommitSet
from matchrun.plumbing.text import normalise

SAMPLE_SIZE = 3

T = TypeVar("T")


def sample(items: Sequence[T]) -> list[T]:
    """The last, the first and the middle. A load that stopped, or a backup, lacks the last."""
    return [items[i] for i in dict.fromkeys((len(items) - 1, 0, len(items) // 2)) if items]


class RollCall:
    """It speaks in aliases, and raises `FatalError` when it gets no answer."""

    def __init__(
        self, session: WhyLogSession, retrier: Retrier, corpus: Corpus, clones: Clones
    ) -> None:
        self._session, self._retrier, self._corpus, self._clones = session, retrier, corpus, clones
        self._twins = Indexer(session.transport, retrier, corpus, Record())
        self._aliases = CommitSet(e.alias for own in corpus.entries for e in (own, own.twin()))
        self._heard: set[str] = set()
        self._asked: set[tuple[Entry, str, tuple[int, ...]]] = set()
        self.subjects: dict[str, str] = {}
        """By real hash. The clones supply those that are not given."""
        self.questions: dict[Entry, Query] = {}
        """A case that is known to have got the commit, as it is sent."""

    def hear(self, aliases: Iterable[str]) -> None:
        self._heard.update(filter(None, map(self._aliases.spelling_of, aliases)))

    def has_heard(self, entry: Entry) -> bool:
        return entry.alias in self._heard

    def can_call(self, entries: Sequence[Entry]) -> list[Entry]:
        """Those whose subject is known, or a case that got them."""
        unknown = {entry.commit for entry in entries} - self.subjects.keys()
        self.subjects |= self._clones.subjects(unknown)
        return [entry for entry in entries if self._questions_for(entry)]

    async def silent(self, entries: Sequence[Entry], enough: int | None = None) -> list[Entry]:
        """Those that do not come back. It stops once it has found `enough` of them."""
        unheard = [entry for entry in entries if not self.has_heard(entry)]
        self.can_call(unheard)
        called: set[Entry] = set()

        async def call(entry: Entry) -> None:
            if not await self._answers(entry, entry):
                called.add(entry)

        due = takewhile(lambda _: enough is None or len(called) < enough, unheard)
        await in_parallel(due, call, self._retrier.limits["concurrency"])
        return [entry for entry in unheard if entry in called and not self.has_heard(entry)]

    async def holds_any(self, entries: Sequence[Entry]) -> bool:
        for entry in self.can_call(entries):
            if any(map(self.has_heard, entries)) or await self._answers(entry, entry):
                return True
        return False

    async def twin_answers(self, entry: Entry) -> bool:
        """Whether a fresh copy of a silent commit comes back, which shows that it is lost."""
        subject = self.subjects.get(entry.commit) or self._questions_for(entry)[0].title
        # Without a clone, a commit of that subject is the nearest thing to a copy.
        nearest = Patch(
            entry.commit, subject, [ChangedFile("subject", f"@@ -0,0 +1 @@\n+{subject}")]
        )
        copies = list(read_patches(self._clones.homes_of([entry.commit])))
        try:
            await self._twins.index(entry.twin(), copies[0] if copies else nearest)
        except AskError as error:
            raise _unanswered(error) from None
        return await self._answers(entry, entry.twin())

    def _questions_for(self, entry: Entry) -> list[Query]:
        subject = normalise(self._corpus.disguised(self.subjects.get(entry.commit, "")))
        own = [Query(subject, repository_ids=(entry.spare_id,))] if subject else []
        return [*own, *filter(None, [self.questions.get(entry)])]

    async def _answers(self, entry: Entry, wanted: Entry) -> bool:
        """A twin is searched together with the corpus, so that it meets the same competition."""
        for question in self._questions_for(entry):
            ids = tuple({*question.repository_ids, wanted.spare_id})
            if self.has_heard(wanted) or (asked := (wanted, question.title, ids)) in self._asked:
                continue
            self._asked.add(asked)
            query = structs.replace(question, repository_ids=ids, top_k=MAX_TOP_K)
            attempts = Attempts(self._retrier, f"roll call of {entry.commit[:7]}")
            try:
                (answer,) = await self._session.ask([query], 1, attempts)
            except AskError as error:
                raise _unanswered(error) from None
            self.hear(commit.commit_hash for commit in answer.recommendations)
        return self.has_heard(wanted)


def _unanswered(error: AskError) -> FatalError:
    return FatalError(f"cannot tell whether the service holds the corpus: {error}")
