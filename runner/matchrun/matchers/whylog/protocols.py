"""The three ways to ask the service."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Container, Sequence
from functools import partial
from typing import Any

from msgspec import structs

from matchrun.answers import Answer, Query
from matchrun.matchers.failures import AskError, FatalError, TransientError
from matchrun.matchers.retrying import Attempts
from matchrun.matchers.whylog.building import match_response
from matchrun.matchers.whylog.failures import WantsMeetingError
from matchrun.matchers.whylog.requests import MATCH_PATH, inline_request, match_request
from matchrun.matchers.whylog.responses import (
    AmbiguousError,
    MatchResponse,
    ResponseError,
    without_secrets,
)
from matchrun.matchers.whylog.scratch import ScratchMeetings
from matchrun.matchers.whylog.transport import Transport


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
