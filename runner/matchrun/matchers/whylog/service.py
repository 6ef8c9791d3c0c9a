"""A running WhyLog service as the matcher: choose a protocol, ask, and leave nothing behind."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from matchrun.answers import Answer, Query
from matchrun.cases.case import Case
from matchrun.cases.meetings import oversized_meetings, refused_items, skipped_items
from matchrun.matchers.base import Matcher, Session, Setup
from matchrun.matchers.failures import AskError, FatalError, TransientError
from matchrun.matchers.retrying import Attempts
from matchrun.matchers.whylog.building import match_response
from matchrun.matchers.whylog.connection import Address, Connection
from matchrun.matchers.whylog.failures import WantsMeetingError, WrongPathError
from matchrun.matchers.whylog.requests import MATCH_PATH, MAX_TOP_K, inline_request, match_request
from matchrun.matchers.whylog.responses import (
    AmbiguousError,
    MatchResponse,
    ResponseError,
    without_secrets,
)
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
    _protocol: "Protocol"

    def __init__(
        self, connection: Connection, protocol: str, meeting_id: str | None, setup: Setup
    ) -> None:
        ledger = ScratchLedger(setup.scratch_file, connection.address.base)
        self._asked_for, self._meeting_id = protocol, meeting_id
        self._retrier = setup.retrier
        # An application with the id of one case answers no other.
        self._taken_ids = frozenset(case.application_id for case in setup.cases)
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

    async def abandon(self) -> None:
        """In place of `close`, where the service is about to be thrown away."""
        await self._scratch.settle(0)
        await self.transport.close()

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


class MissingApplicationError(TransientError):
    """The service answered, but not about what it was sent."""


class Protocol(ABC):
    def __init__(self, transport: Transport, taken_ids: Container[int | None]) -> None:
        self._transport, self._taken_ids = transport, taken_ids

    @abstractmethod
    async def ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        """As `Session.ask`."""

    def _answers(self, body: Any, latency_ms: float, queries: Sequence[Query]) -> list[Answer]:
        response = _read(body)
        indexes = [self._find(response, query) for query in queries]
        # Found first and redacted after, since a title may happen to hold a header's value.
        if (safe := without_secrets(body, self._transport.connection.redact)) is not body:
            body, response = safe, _read(safe)
        answers = [response.answer(index) for index in indexes]
        if trouble := next((answer.error for answer in answers if answer.error), None):
            raise TransientError(f"{MATCH_PATH} answered 200, but {trouble}")
        return [structs.replace(a, response=body, latency_ms=latency_ms) for a in answers]

    def _find(self, response: MatchResponse, query: Query) -> int:
        try:
            index = response.find(query.application_id, query.title, self._taken_ids)
        except AmbiguousError as error:
            raise AskError(str(error)) from None
        if index is None:
            raise MissingApplicationError("the answer lacks the application that was sent")
        return index


def _read(body: Any) -> MatchResponse:
    try:
        return MatchResponse(body)
    except ResponseError as error:
        raise MissingApplicationError(f"{MATCH_PATH} answered 200, but {error}") from None


class InlineProtocol(Protocol):
    """One POST that carries the title and reasons."""

    _has_worked = False

    async def ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        (query,) = queries

        async def attempt() -> list[Answer]:
            body, latency_ms = await self._transport.post(MATCH_PATH, inline_request(query))
            return self._answers(body, latency_ms, queries)

        try:
            answers = await attempts(attempt)
        except WantsMeetingError as error:
            if self._has_worked:
                raise
            raise FatalError(
                "the match call wants a meeting_id, so it needs the meeting protocol "
                f"and its call that stores a meeting; check the protocol and the URL. {error}"
            ) from None
        self._has_worked = True
        return answers


class MeetingProtocol(Protocol):
    """Store the applications in a scratch meeting, then match that meeting."""

    def __init__(
        self, transport: Transport, taken_ids: Container[int | None], scratch: ScratchMeetings
    ) -> None:
        super().__init__(transport, taken_ids)
        self._scratch = scratch

    async def ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        # A write is paid for, so after a failed match only the match is repeated.
        holding: str | None = None

        async def attempt() -> list[Answer]:
            nonlocal holding
            written_earlier = holding is not None
            holding = holding or await self._store(queries)
            request = match_request(holding, queries[0])
            body, latency_ms = await self._transport.post(MATCH_PATH, request)
            try:
                return self._answers(body, latency_ms, queries)
            except MissingApplicationError:
                self._scratch.give_back(holding)
                holding = None
                if not written_earlier:
                    raise
            return await attempt()  # The service came back without its meetings.

        try:
            return await attempts(attempt)
        finally:
            if holding:
                self._scratch.give_back(holding)

    async def _store(self, queries: Sequence[Query]) -> str:
        meeting_id = self._scratch.take()
        try:
            await self._scratch.write(meeting_id, queries)
        except AskError:
            self._scratch.give_back(meeting_id)
            raise
        return meeting_id


class ExistingMeeting(Protocol):
    """Match a meeting that the service already holds: one request, and no write."""

    def __init__(
        self, transport: Transport, taken_ids: Container[int | None], meeting_id: str
    ) -> None:
        super().__init__(transport, taken_ids)
        self._meeting_id = meeting_id
        self._matched: dict[object, tuple[MatchResponse, float] | FatalError] = {}
        self._one_at_a_time = asyncio.Lock()

    async def ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        (query,) = queries
        request = repeat, query.repository_ids
        async with self._one_at_a_time:
            if request not in self._matched:
                try:
                    self._matched[request] = await attempts(partial(self._match, query))
                except AskError as error:
                    self._matched[request] = FatalError(str(error))
        if isinstance(matched := self._matched[request], FatalError):
            raise matched
        response, latency_ms = matched
        # The whole meeting on every case's line would grow with the square of its size.
        own = [response.raw[self._find_stored(response, query)]]
        body = match_response(self._meeting_id, query.repository_ids, own, response.notice)
        try:
            return self._answers(body, latency_ms, queries)
        except TransientError as error:
            raise AskError(str(error)) from None

    async def _match(self, query: Query) -> tuple[MatchResponse, float]:
        request = match_request(self._meeting_id, query)
        body, latency_ms = await self._transport.post(MATCH_PATH, request)
        if not (response := _read(body)).raw:
            raise FatalError(f"the meeting {self._meeting_id} is unknown or has no applications")
        return response, latency_ms

    def _find_stored(self, response: MatchResponse, query: Query) -> int:
        try:
            index = self._find(response, query)
        except MissingApplicationError:
            raise AskError(f"the meeting {self._meeting_id} has no such application") from None
        if (stored := response.title(index)) not in ("", query.title):
            raise AskError(
                f"the meeting {self._meeting_id} holds application {query.application_id} "
                f"under another title, {stored!r}, so its answer is to another question"
            )
        return index
