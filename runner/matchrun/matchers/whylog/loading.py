"""Filling a service that others use too: what it lacks of a corpus, and nothing twice."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from matchrun.commits.clones import Clones
from matchrun.corpus import Batch, Corpus, Entry
from matchrun.matchers.base import OnProgress
from matchrun.matchers.failures import AskError
from matchrun.matchers.whylog.indexing import Indexer, Record, State
from matchrun.matchers.whylog.roll_call import RollCall, sample
from matchrun.matchers.whylog.service import WhyLogSession

_HELD = (State.LOADED, State.QUIET)
_DUE = (State.UNKNOWN, State.BEGUN, State.LOST)


class Loader:
    """`recheck` sets the record aside, as a run that found commits lost does."""

    def __init__(
        self,
        session: WhyLogSession,
        corpus: Corpus,
        clones: Clones,
        record: Record,
        *,
        recheck: bool,
    ) -> None:
        self._corpus, self._clones, self._record, self._recheck = corpus, clones, record, recheck
        self._new_roll = partial(RollCall, session, corpus, clones)
        self._roll = self._new_roll()
        self._indexer = Indexer(session.transport, corpus, record)
        self._indexer.holds = self._roll.holds_any
        self._trusted: set[Batch] = set()

    async def plan(self) -> tuple[list[Entry], list[Entry]]:
        """The commits that are due by the record, and those that it may be wrong about. It is free.

        A service that remembers a batch's newest run has not restarted, so it has the same index.
        """
        due: list[Entry] = []
        doubtful: list[Entry] = []
        for batch in self._corpus.batches:
            due += self._in_state(batch, *_DUE)
            run_id = self._record.get(batch, "run_id")
            with suppress(AskError):
                if run_id and not self._is_damaged(batch) and await self._indexer.status(run_id):
                    self._trusted.add(batch)
            if batch not in self._trusted:
                doubtful += self._in_state(batch, *_HELD)
        return due, doubtful

    async def load(self, on_progress: OnProgress | None) -> list[Entry]:
        """After `plan`. Returns the commits that it had to send."""
        record, due = self._record, list[Entry]()
        mended = [entry for b in self._corpus.batches for entry in self._in_state(b, State.LOST)]
        for batch in self._corpus.batches:
            await self._correct_the_record(batch)
            if lacking := self._in_state(batch, *_DUE):
                record.note(batch, state=State.BEGUN)
                due += lacking
        due.sort(key=self._urgency)
        await self._indexer.index_all(due, self._clones, on_progress, set(self._corpus.seals))
        # One that a run missed, and that is silent even now, must not stop the next run again.
        for entry in await self._new_roll().silent(mended):
            record.note(entry, state=State.QUIET)
        for batch in self._corpus.batches:
            record.note(batch, state=State.LOADED)
        return due

    async def _correct_the_record(self, batch: Batch) -> None:
        """The service may have lost commits, or got them from another machine."""
        unsure, is_damaged = self._in_state(batch, State.UNKNOWN), self._is_damaged(batch)
        if not is_damaged and batch not in self._trusted:
            is_damaged = await self._shows_a_loss(sample(self._in_state(batch, State.LOADED)))
        if is_damaged:
            unsure = self._in_state(batch, State.UNKNOWN, State.REFUSED, *_HELD)
        if await self._roll.holds_any(sample(unsure)):
            silent = await self._roll.silent(unsure)
            lacking = set(silent if is_damaged or await self._shows_a_loss(sample(silent)) else ())
        else:
            lacking = set(unsure)
        for entry in unsure:
            self._record.note(entry, state=State.UNKNOWN if entry in lacking else State.LOADED)

    async def _shows_a_loss(self, entries: Sequence[Entry]) -> bool:
        for entry in await self._roll.silent(entries):
            if await self._roll.twin_answers(entry):
                return True
        return False

    def _is_damaged(self, batch: Batch) -> bool:
        return self._recheck or self._record.state(batch) == State.LOST

    def _in_state(self, batch: Batch, *states: State) -> list[Entry]:
        return [e for e in self._corpus.indexable(batch) if self._record.state(e) in states]

    def _urgency(self, entry: Entry) -> int:
        """A run with an id comes before the service forgets it, and one without after it ended."""
        if self._record.state(entry) != State.BEGUN:
            return 1
        return 0 if self._record.get(entry, "run_id") else 2
