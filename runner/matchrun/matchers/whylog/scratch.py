"""The meetings that a run writes its cases into, and clears afterwards."""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from matchrun.answers import Query
from matchrun.matchers.failures import AskError, FatalError, TransientError
from matchrun.matchers.retrying import Attempts
from matchrun.matchers.whylog.requests import EMBEDDINGS_PATH, embeddings_request
from matchrun.matchers.whylog.responses import ResponseError, unwrap
from matchrun.matchers.whylog.transport import Transport
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import pretty_json, read_json, write_text
from matchrun.plumbing.text import some_of

HURRIED_SECONDS = 3.5
"""For the writes in flight, and again for clearing. GitHub sends its second signal after 7.5 s."""
HURRIED_RETRIES = 2

_PREFIX = "matchrun-"
# The prefix is checked because every id on record gets cleared, and a real meeting must not be.
_ScratchId = Annotated[str, Field(pattern=rf"^{_PREFIX}[a-zA-Z0-9._-]{{1,100}}$")]


class ScratchMeetings:
    """Lends each worker a meeting of its own.

    `file` records the ids by URL, since one named target may be pointed at several services.
    """

    def __init__(self, transport: Transport, file: Path | None) -> None:
        self._transport, self._retrier, self._file = transport, transport.retrier, file
        self._by_url = _read(file) if file and file.exists() else {}
        self._ids = self._by_url.setdefault(transport.connection.address.base, [])
        run = secrets.token_hex(6)
        self._new_ids = (f"{_PREFIX}{run}-{number}" for number in count(1))
        self._free: list[str] = []
        self._doubtful: set[str] = set()
        """A write may still reach them, so they are never lent again, and stay on record."""
        self._cleared: set[str] = set()
        self._writes: set[asyncio.Task[None]] = set()

    async def probe(self) -> bool:
        """Whether the service stores meetings."""
        try:
            # The probe's meeting is never lent: a probe that lands late would empty it.
            await self._clear(next(self._new_ids), Attempts(self._retrier, "probe"))
        except TransientError as error:
            raise FatalError(f"the service is down: {error}") from None
        except AskError as error:
            if error.status in (404, 405):
                return False
            raise FatalError(str(error)) from None
        return True

    async def store(self, queries: Sequence[Query]) -> str:
        """Returns the meeting that holds them, which is the caller's until `give_back`."""
        meeting_id = self._free.pop() if self._free else self._new_meeting()
        started = await self._retrier.pacer.turn()
        write = asyncio.create_task(self._write(meeting_id, queries, started))
        self._writes.add(write)
        write.add_done_callback(self._written)
        # An interrupt leaves the write running, so that the clean-up can come after it.
        await asyncio.shield(write)
        return meeting_id

    def give_back(self, meeting_id: str) -> None:
        self._free.append(meeting_id)

    async def clear_all(self, retries: int | None = None) -> None:
        """This run's meetings, then those that earlier runs left. A worker stops at a failure."""
        waiting = reversed(self._uncleared())

        async def clear_until_one_fails() -> None:
            with suppress(AskError):
                for meeting_id in waiting:
                    await self._clear(meeting_id, Attempts(self._retrier, "clean-up", retries))

        workers = range(self._retrier.limits["concurrency"])
        await asyncio.gather(*(clear_until_one_fails() for _ in workers))

    async def close(self) -> None:
        """Clears in a hurry what is left."""
        try:
            await self.settle(HURRIED_SECONDS)
            self._retrier.pacer.lift()
            with suppress(TimeoutError):
                async with asyncio.timeout(HURRIED_SECONDS):
                    await self.clear_all(min(self._retrier.limits["retries"], HURRIED_RETRIES))
        finally:
            if left := self._uncleared():
                log.error("could not clear; the next run tries again", meetings=some_of(left))
            self._ids[:] = [i for i in self._ids if i not in self._cleared or i in self._doubtful]
            self._save()

    async def settle(self, seconds: float) -> None:
        """Gives the writes in flight time to end, and then gives up on them."""
        if self._writes:
            await asyncio.wait(self._writes, timeout=seconds)
        for write in self._writes:
            write.cancel()

    def _new_meeting(self) -> str:
        self._ids.append(next(self._new_ids))
        self._save()
        return self._ids[-1]

    def _uncleared(self) -> list[str]:
        return [meeting_id for meeting_id in self._ids if meeting_id not in self._cleared]

    def _save(self) -> None:
        if self._file:
            held = {url: ids for url, ids in self._by_url.items() if ids}
            write_text(self._file, pretty_json(held))

    async def _write(self, meeting_id: str, queries: Sequence[Query], started: float) -> None:
        self._doubtful.add(meeting_id)
        try:
            await self._replace(meeting_id, queries, started)
        except AskError as error:
            if not error.may_land:
                self._doubtful.remove(meeting_id)
                self.give_back(meeting_id)
            raise
        self._doubtful.remove(meeting_id)

    def _written(self, write: asyncio.Task[None]) -> None:
        self._writes.remove(write)
        if not write.cancelled():
            write.exception()  # After an interrupt nobody else reads it, and asyncio would log it.

    async def _clear(self, meeting_id: str, attempts: Attempts) -> None:
        async def attempt() -> None:
            await self._replace(meeting_id, [], await self._retrier.pacer.turn())

        await attempts(attempt)
        self._cleared.add(meeting_id)

    async def _replace(self, meeting_id: str, queries: Sequence[Query], started: float) -> None:
        request = embeddings_request(meeting_id, queries)
        try:
            unwrap(await self._transport.send(EMBEDDINGS_PATH, request, started))
        except ResponseError as error:
            raise TransientError(f"{EMBEDDINGS_PATH}: {error}", may_land=True) from None


def _read(path: Path) -> dict[str, list[str]]:
    try:
        return TypeAdapter(dict[str, list[_ScratchId]]).validate_python(read_json(path))
    except ValidationError:
        raise InputError(
            f"{path}: damaged: it should map each URL to ids that start with {_PREFIX}"
        ) from None
