"""The meetings that a run writes its cases into, and clears afterwards."""

import asyncio
import secrets
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from matchrun.answers import Query
from matchrun.matchers.failures import AskError, TransientError
from matchrun.matchers.whylog.requests import EMBEDDINGS_PATH, SCRATCH_PREFIX, embeddings_request
from matchrun.matchers.whylog.responses import ResponseError, unwrap
from matchrun.matchers.whylog.transport import Transport
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import pretty_json, read_json, write_text

# The prefix is checked because every id on record gets cleared, and a real meeting must not be.
_ScratchId = Annotated[str, Field(pattern=rf"^{SCRATCH_PREFIX}[a-zA-Z0-9._-]{{1,100}}$")]


class ScratchLedger:
    """Ids by URL, since one named target may be pointed at several services."""

    def __init__(self, path: Path | None, url: str) -> None:
        self._path = path
        self._by_url = _read(path) if path and path.exists() else {}
        self.ids = self._by_url.setdefault(url, [])

    def add(self, meeting_id: str) -> None:
        self.ids.append(meeting_id)
        self._save()

    def remove(self, meeting_ids: Collection[str]) -> None:
        if meeting_ids:
            self.ids[:] = [known for known in self.ids if known not in meeting_ids]
            self._save()

    def _save(self) -> None:
        if self._path:
            held = {url: ids for url, ids in self._by_url.items() if ids}
            write_text(self._path, pretty_json(held))


def _read(path: Path) -> dict[str, list[str]]:
    try:
        return TypeAdapter(dict[str, list[_ScratchId]]).validate_python(read_json(path))
    except ValidationError:
        raise InputError(
            f"{path}: damaged: it should map each URL to ids that start with {SCRATCH_PREFIX}"
        ) from None


class ScratchMeetings:
    """Lends each worker a meeting of its own."""

    def __init__(self, transport: Transport, ledger: ScratchLedger) -> None:
        self._transport, self._ledger = transport, ledger
        self._prefix = f"{SCRATCH_PREFIX}{secrets.token_hex(6)}"
        self._made: list[str] = []
        self._free: list[str] = []
        self._doubtful: set[str] = set()
        self._cleared: set[str] = set()
        self._writing: dict[asyncio.Task[None], str] = {}

    def take(self) -> str:
        if not self._free:
            self._made.append(f"{self._prefix}-{len(self._made) + 1}")
            self._ledger.add(self._made[-1])
            return self._made[-1]
        return self._free.pop()

    def give_back(self, meeting_id: str) -> None:
        """A meeting that a late write may still reach is never lent again."""
        if meeting_id not in self._doubtful and meeting_id not in self._writing.values():
            self._free.append(meeting_id)

    async def write(self, meeting_id: str, queries: Sequence[Query]) -> None:
        started = await self._transport.pacer.turn()
        task = asyncio.create_task(self._write(meeting_id, queries, started))
        self._writing[task] = meeting_id
        task.add_done_callback(self._written)
        # An interrupt leaves the write running, so that the clean-up can come after it.
        await asyncio.shield(task)

    async def clear(self, meeting_id: str) -> None:
        await self._replace(meeting_id, [], await self._transport.pacer.turn())

    async def settle(self, seconds: float) -> None:
        """Give the writes in flight time to end. Those that do not are in doubt."""
        if self._writing:
            await asyncio.wait(self._writing, timeout=seconds)
        for task, meeting_id in self._writing.items():
            self._doubtful.add(meeting_id)
            task.cancel()

    def uncleared(self) -> list[str]:
        """This run's meetings, then those that earlier runs left."""
        known = dict.fromkeys([*self._made, *self._ledger.ids])
        return [meeting_id for meeting_id in known if meeting_id not in self._cleared]

    def mark_cleared(self, meeting_id: str) -> None:
        self._cleared.add(meeting_id)

    def close(self) -> None:
        """The doubtful ids stay on record, and the next run clears them again."""
        self._ledger.remove(self._cleared - self._doubtful)

    async def _write(self, meeting_id: str, queries: Sequence[Query], started: float) -> None:
        try:
            await self._replace(meeting_id, queries, started)
        except AskError as error:
            if error.may_land:
                self._doubtful.add(meeting_id)
            raise

    def _written(self, task: asyncio.Task[None]) -> None:
        del self._writing[task]
        if not task.cancelled():
            task.exception()  # After an interrupt nobody else reads it, and asyncio would log it.

    async def _replace(self, meeting_id: str, queries: Sequence[Query], started: float) -> None:
        request = embeddings_request(meeting_id, queries)
        try:
            unwrap(await self._transport.send(EMBEDDINGS_PATH, request, started))
        except ResponseError as error:
            raise TransientError(f"{EMBEDDINGS_PATH}: {error}", may_land=True) from None
