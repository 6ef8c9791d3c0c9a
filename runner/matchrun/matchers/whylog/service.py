"""A running WhyLog service as the matcher: choose a protocol, ask, and leave nothing behind."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from matchrun.answers import Answer, Query
from matchrun.cases.case import Case
from matchrun.cases.timeline import oversized_meetings, refused_items, skipped_items
from matchrun.matchers.base import Matcher, Session, Setup
from matchrun.matchers.failures import AskError, FatalError, TransientError
from matchrun.matchers.retrying import Attempts
from matchrun.matchers.whylog.connection import Address, Connection
from matchrun.matchers.whylog.failures import WrongPathError
from matchrun.matchers.whylog.protocols import (
    ExistingMeeting,
    InlineProtocol,
    MeetingProtocol,
    Protocol,
)
from matchrun.matchers.whylog.requests import MAX_TOP_K
from matchrun.matchers.whylog.scratch import ScratchLedger, ScratchMeetings
from matchrun.matchers.whylog.transport import Transport
from matchrun.options import ProtocolName, Searching
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import read
from matchrun.plumbing.text import some_of
from matchrun.runs import Target


class WhyLog(Matcher):
    """The WhyLog service at `url`, which is its base URL or its full match URL.

    It searches `repository_ids`, unless a case has its own. `token` is sent as a bearer token.
    It, the `headers`, and the URL's credentials and query are stored and shown nowhere.
    With `meeting_id`, a meeting that the service already holds is matched and nothing is written.
    Raises `InputError` for an argument that cannot be used; nothing is sent before a run.
    """

    def __init__(
        self,
        url: str,
        repository_ids: Sequence[int] = (),
        *,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        ca_file: str | Path | None = None,
        protocol: ProtocolName = "auto",
        meeting_id: str | None = None,
    ) -> None:
        given = {"repository_id": repository_ids, "protocol": protocol, "meeting_id": meeting_id}
        ids = read(Searching, given)["repository_id"]
        if protocol == "inline" and meeting_id:
            raise InputError(
                "meeting_id matches a stored meeting, so the protocol cannot be inline"
            )
        address = Address.parse(url)
        self._connection = Connection(address, token, headers, Path(ca_file) if ca_file else None)
        self.target = Target(name=address.target_name(ids), url=address.base, repository_ids=ids)
        self.redact = self._connection.redact
        self.has_secrets_in_its_url = bool(address.credentials or address.query)
        self.protocol, self.meeting_id = protocol, meeting_id

    def routing_digest(self) -> str | None:
        return self._connection.routing_digest()

    def check(self, cases: Sequence[Case], top_k: int) -> None:
        if not self.target.repository_ids and not all(case.repository_ids for case in cases):
            raise InputError("no repository id: set repository_id, or repository_ids in each case")
        self.check_questions(cases, top_k)

    def check_questions(self, cases: Sequence[Case], top_k: int) -> None:
        if self.protocol == "inline":
            return
        if top_k > MAX_TOP_K:
            raise InputError(f"top_k: the service returns at most {MAX_TOP_K}")
        stored = () if self.meeting_id else cases
        refused = [f"case {c.case_id!r}: {p}" for c in stored for p in refused_items(c)]
        if refused := [*oversized_meetings(stored), *refused]:
            raise InputError.listing("what WhyLog would be sent", refused)
        if skipping := [case.case_id for case in stored if any(skipped_items(case))]:
            log.warning("the service skips unknown timeline steps", cases=some_of(skipping))

    def session(self, setup: Setup) -> "WhyLogSession":
        return WhyLogSession(self._connection, self.protocol, self.meeting_id, setup)


HURRIED_SECONDS = 3.5
"""For the writes in flight, and again for clearing. GitHub sends its second signal after 7.5 s."""
HURRIED_RETRIES = 2


class WhyLogSession(Session):
    _protocol: Protocol

    def __init__(
        self, connection: Connection, protocol: str, meeting_id: str | None, setup: Setup
    ) -> None:
        ledger = ScratchLedger(setup.scratch_file, connection.address.base)
        self._asked_for, self._meeting_id = protocol, meeting_id
        self._retrier, self._taken_ids = setup.retrier, setup.application_ids
        self.transport = Transport(connection, setup.retrier.pacer, setup.retrier.limits)
        self._scratch = ScratchMeetings(self.transport, ledger)

    async def open(self) -> None:
        shared = self.transport, self._taken_ids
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
            await self._clear_meetings(self._retrier.limits["retries"])

    async def close(self) -> None:
        try:
            if self.has_meetings:
                await self._scratch.settle(HURRIED_SECONDS)
                self._retrier.pacer.lift()
                with suppress(TimeoutError):
                    async with asyncio.timeout(HURRIED_SECONDS):
                        retries = self._retrier.limits["retries"]
                        await self._clear_meetings(min(retries, HURRIED_RETRIES))
        finally:
            await self.transport.close()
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

        workers = range(self._retrier.limits["concurrency"])
        await asyncio.gather(*(clear_until_one_fails() for _ in workers))
