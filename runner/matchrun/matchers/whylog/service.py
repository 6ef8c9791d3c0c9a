"""A running WhyLog service as the matcher: choose a protocol, ask, and leave nothing behind."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from http import HTTPStatus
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
from matchrun.matchers.whylog.crowding import Crowding
from matchrun.matchers.whylog.requests import MATCH_PATH, MAX_TOP_K, inline_request, match_request
from matchrun.matchers.whylog.responses import (
    AmbiguousError,
    MatchResponse,
    ResponseError,
    without_secrets,
)
from matchrun.matchers.whylog.scratch import ScratchMeetings
from matchrun.matchers.whylog.transport import Transport
from matchrun.options import ProtocolName, Searching
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject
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
        self.connection = Connection(address, token, headers, Path(ca_file) if ca_file else None)
        self.target = Target(name=address.target_name(ids), url=address.base, repository_ids=ids)
        self.redact = self.connection.redact
        self.protocol, self.meeting_id = protocol, meeting_id

    def routing_digest(self) -> str | None:
        return self.connection.routing_digest()

    def check(self, cases: Sequence[Case], top_k: int) -> None:
        if not self.target.repository_ids and not all(case.repository_ids for case in cases):
            raise InputError("no repository id: set repository_id, or repository_ids in each case")
        if self.protocol != "inline":
            check_meetings(() if self.meeting_id else cases, top_k)

    def session(self, setup: Setup) -> Session:
        if self.meeting_id:
            return _StoredMeeting(self.connection, self.meeting_id, setup)
        return WhyLogSession(self.connection, self.protocol, setup)


def check_meetings(stored: Sequence[Case], top_k: int) -> None:
    """Raises `InputError` for what the meeting protocol would refuse."""
    if top_k > MAX_TOP_K:
        raise InputError(f"top_k: the service returns at most {MAX_TOP_K}")
    refused = [f"case {c.case_id!r}: {p}" for c in stored for p in refused_items(c)]
    if refused := [*oversized_meetings(stored), *refused]:
        raise InputError.listing("what WhyLog would be sent", refused)
    if skipping := [case.case_id for case in stored if any(skipped_items(case))]:
        log.warning("the service skips unknown timeline steps", cases=some_of(skipping))


class _MissingApplicationError(TransientError):
    """The service answered, but not about what it was sent."""


class _Matching(Session):
    """What the protocols share: finding each query's answer in a response."""

    def __init__(self, connection: Connection, setup: Setup) -> None:
        self.retrier, self.transport = setup.retrier, Transport(connection, setup.retrier)
        # An application with the id of one case answers no other.
        self._taken_ids = frozenset(case.application_id for case in setup.cases)
        self._crowding = Crowding(setup.cases, [*filter(None, (setup.accepted, setup.earlier))])

    async def close(self) -> None:
        await self.transport.close()

    def _answers(self, body: Any, latency_ms: float, queries: Sequence[Query]) -> list[Answer]:
        response = _read(body)
        indexes = [self._find(response, query) for query in queries]
        # Found first and redacted after, since a title may happen to hold a header's value.
        if (safe := without_secrets(body, self.transport.connection.redact)) is not body:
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
            raise _MissingApplicationError("the answer lacks the application that was sent")
        return index


def _read(body: Any) -> MatchResponse:
    try:
        return MatchResponse(body)
    except ResponseError as error:
        raise _MissingApplicationError(f"{MATCH_PATH} answered 200, but {error}") from None


class WhyLogSession(_Matching):
    """Asks by the meeting protocol or inline."""

    def __init__(self, connection: Connection, protocol: str, setup: Setup) -> None:
        super().__init__(connection, setup)
        self._protocol, self._scratch_file = protocol, setup.scratch_file
        self._has_worked = False

    async def open(self) -> None:
        self._scratch = ScratchMeetings(self.transport, self._scratch_file)
        if self._protocol != "inline":
            self.has_meetings = self._protocol == "meeting" or await self._scratch.probe()

    async def ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        return await self.match(queries, attempts)

    async def match(self, queries: Sequence[Query], attempts: Attempts) -> list[Answer]:
        """The queries go out and the answers come back as they are, whatever `ask` adds."""
        return await (self._in_a_meeting if self.has_meetings else self._inline)(queries, attempts)

    async def clean_up(self) -> None:
        if self.has_meetings:
            await self._scratch.clear_all()

    async def close(self) -> None:
        try:
            if self.has_meetings:
                await self._scratch.close()
        finally:
            await super().close()

    async def _inline(self, queries: Sequence[Query], attempts: Attempts) -> list[Answer]:
        """One POST that carries the title and reasons."""
        try:
            answers = await attempts(partial(self._post, inline_request(*queries), queries))
        except AskError as error:
            is_refused = error.status == HTTPStatus.UNPROCESSABLE_ENTITY
            if is_refused and b"meeting_id" in error.body and not self._has_worked:
                raise FatalError(
                    "the match call wants a meeting_id, so it needs the meeting protocol "
                    f"and its call that stores a meeting; check the protocol and the URL. {error}"
                ) from None
            raise
        self._has_worked = True
        return answers

    async def _in_a_meeting(self, queries: Sequence[Query], attempts: Attempts) -> list[Answer]:
        """Store the applications in a scratch meeting, then match that meeting."""
        # A write is paid for, so after a failed match only the match is repeated.
        holding: str | None = None

        async def attempt() -> list[Answer]:
            nonlocal holding
            written_earlier = holding is not None
            holding = holding or await self._scratch.store(queries)
            try:
                return await self._crowding.checked(partial(self._match, holding), queries)
            except _MissingApplicationError:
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

    async def _match(self, meeting_id: str, queries: Sequence[Query]) -> list[Answer]:
        return await self._post(match_request(meeting_id, queries[0]), queries)

    async def _post(self, request: JsonObject, queries: Sequence[Query]) -> list[Answer]:
        body, latency_ms = await self.transport.post(MATCH_PATH, request)
        return self._answers(body, latency_ms, queries)


class _StoredMeeting(_Matching):
    """Match a meeting that the service already holds: one request, and no write."""

    def __init__(self, connection: Connection, meeting_id: str, setup: Setup) -> None:
        super().__init__(connection, setup)
        self._meeting_id = meeting_id
        self._matched: dict[object, tuple[MatchResponse, float] | FatalError] = {}
        self._one_at_a_time = asyncio.Lock()

    async def ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        return await self._crowding.checked(partial(self._look_up, repeat, attempts), queries)

    async def _look_up(
        self, repeat: int, attempts: Attempts, queries: Sequence[Query]
    ) -> list[Answer]:
        (query,) = queries
        request = repeat, query.repository_ids, query.top_k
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
        body, latency_ms = await self.transport.post(MATCH_PATH, request)
        if not (response := _read(body)).raw:
            raise FatalError(f"the meeting {self._meeting_id} is unknown or has no applications")
        return response, latency_ms

    def _find_stored(self, response: MatchResponse, query: Query) -> int:
        try:
            index = self._find(response, query)
        except _MissingApplicationError:
            raise AskError(f"the meeting {self._meeting_id} has no such application") from None
        if (stored := response.title(index)) not in ("", query.title):
            raise AskError(
                f"the meeting {self._meeting_id} holds application {query.application_id} "
                f"under another title, {stored!r}, so its answer is to another question"
            )
        return index
