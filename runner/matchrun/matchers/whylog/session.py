"""One run's conversation with the service: choose a protocol, ask, and leave nothing behind."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from matchrun.answers import Answer, Query
from matchrun.matchers.base import Session, Setup
from matchrun.matchers.failures import AskError, FatalError, TransientError
from matchrun.matchers.retrying import Attempts
from matchrun.matchers.whylog.connection import Connection
from matchrun.matchers.whylog.failures import WrongPathError
from matchrun.matchers.whylog.ledger import ScratchLedger
from matchrun.matchers.whylog.protocols import (
    ExistingMeeting,
    InlineProtocol,
    MeetingProtocol,
    Protocol,
)
from matchrun.matchers.whylog.scratch import ScratchMeetings
from matchrun.matchers.whylog.transport import Transport
from matchrun.plumbing import log
from matchrun.plumbing.text import some_of

HURRIED_SECONDS = 5.0
HURRIED_RETRIES = 2


class WhyLogSession(Session):
    _protocol: Protocol

    def __init__(
        self, connection: Connection, protocol: str, meeting_id: str | None, setup: Setup
    ) -> None:
        ledger = ScratchLedger(setup.scratch_file, connection.address.base)
        self._asked_for, self._meeting_id = protocol, meeting_id
        self._retrier, self._taken_ids = setup.retrier, setup.application_ids
        self._transport = Transport(connection, setup.retrier.pacer, setup.retrier.limits)
        self._scratch = ScratchMeetings(self._transport, ledger)

    async def open(self) -> None:
        shared = self._transport, self._taken_ids
        if self._meeting_id is not None:
            self._protocol = ExistingMeeting(*shared, self._meeting_id)
        elif self._asked_for == "meeting" or (self._asked_for == "auto" and await self._probe()):
            self._protocol = MeetingProtocol(*shared, self._scratch)
            self.has_meetings = True
        else:
            self._protocol = InlineProtocol(*shared)

    async def ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        return await self._protocol.ask(queries, repeat, attempts)

    async def clean_up(self) -> None:
        if self.has_meetings:
            await self._clear_meetings(self._retrier.limits.retries)

    async def close(self) -> None:
        try:
            if self.has_meetings:
                await self._scratch.settle(HURRIED_SECONDS)
                self._retrier.pacer.lift()
                with suppress(TimeoutError):
                    async with asyncio.timeout(HURRIED_SECONDS):
                        retries = self._retrier.limits.retries
                        await self._clear_meetings(min(retries, HURRIED_RETRIES))
        finally:
            await self._transport.close()
            self._scratch.close()
        if self.has_meetings and (left := self._scratch.uncleared()):
            log.error("could not clear; the next run tries again", meetings=some_of(left))

    async def _probe(self) -> bool:
        """Whether the service stores meetings."""
        # The probe's meeting is never lent: a probe that lands late would empty it.
        meeting_id = self._scratch.take()
        self._scratch.mark_cleared(meeting_id)
        try:
            await Attempts(self._retrier, "probe")(partial(self._scratch.clear, meeting_id))
        except WrongPathError:
            return False
        except TransientError as error:
            raise FatalError(f"the service is down: {error}") from None
        except AskError as error:
            raise FatalError(str(error)) from None
        return True

    async def _clear_meetings(self, retries: int) -> None:
        waiting = iter(self._scratch.uncleared())

        async def clear_until_one_fails() -> None:
            with suppress(AskError):
                for meeting_id in waiting:
                    attempts = Attempts(self._retrier, "clean-up", retries)
                    await attempts(partial(self._scratch.clear, meeting_id))
                    self._scratch.mark_cleared(meeting_id)

        workers = range(self._retrier.limits.concurrency)
        await asyncio.gather(*(clear_until_one_fails() for _ in workers))
