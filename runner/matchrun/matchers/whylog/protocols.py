"""The ways to ask a service about one application."""

import asyncio
from collections.abc import Awaitable, Callable, Container
from dataclasses import dataclass
from typing import Any, NamedTuple

from matchrun.files import json_line
from matchrun.matchers.whylog.failures import FatalError, RequestError, TransientError
from matchrun.matchers.whylog.requests import MATCH_PATH, Application, InlineRequest, MatchRequest
from matchrun.matchers.whylog.responses import (
    AmbiguousError,
    MatchResponse,
    ResponseError,
    match_response,
)
from matchrun.matchers.whylog.scratch import ScratchMeetings
from matchrun.matchers.whylog.transport import Received, Transport

Retry = Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]
"""Calls an attempt until it succeeds or the retries are used up."""


@dataclass(frozen=True)
class Search:
    """What every request of a run has in common."""

    repository_ids: list[int]
    top_k: int
    application_ids: Container[int | None]
    """Those of all cases: an application with one of them answers no other case."""

    def of_meeting(self, meeting_id: str) -> MatchRequest:
        return MatchRequest(
            meeting_id=meeting_id, repository_ids=self.repository_ids, top_k=self.top_k
        )

    def find(self, response: MatchResponse, sent: Application) -> int:
        try:
            index = response.find(sent.application_id, sent.application_title, self.application_ids)
        except AmbiguousError as error:
            raise RequestError(str(error)) from None
        if index is None:
            raise MissingApplicationError("the answer lacks the application that was sent")
        return index


class MissingApplicationError(TransientError):
    pass


class Found(NamedTuple):
    received: Received
    application: int


def _read(body: Any) -> MatchResponse:
    try:
        return MatchResponse(body)
    except ResponseError as error:
        raise MissingApplicationError(f"{MATCH_PATH} answered 200, but {error}") from None


class InlineProtocol:
    """One POST that carries the title and reasons."""

    def __init__(self, transport: Transport, search: Search) -> None:
        self._transport, self._search = transport, search
        self._has_worked = False

    async def ask(self, application: Application, _repeat: int, retry: Retry) -> Found:
        request = InlineRequest(
            **vars(application),
            repository_ids=self._search.repository_ids,
            top_k=self._search.top_k,
        )

        async def attempt() -> Found:
            received = await self._transport.post(MATCH_PATH, request)
            return Found(received, self._search.find(_read(received.body), application))

        try:
            found: Found = await retry(attempt)
        except RequestError as error:
            if error.status == 422 and "meeting_id" in str(error) and not self._has_worked:
                raise FatalError(
                    "the match call wants a meeting_id, so it needs the meeting protocol "
                    f"and its call that stores a meeting; check --protocol and the URL. {error}"
                ) from None
            raise
        self._has_worked = True
        return found


class MeetingProtocol:
    """Store the application alone in a scratch meeting, then match that meeting."""

    def __init__(self, transport: Transport, search: Search, scratch: ScratchMeetings) -> None:
        self._transport, self._search, self._scratch = transport, search, scratch

    async def ask(self, application: Application, _repeat: int, retry: Retry) -> Found:
        # A write is paid for, so after a failed match only the match is repeated.
        holding: str | None = None

        async def attempt() -> Found:
            nonlocal holding
            written_earlier = holding is not None
            holding = holding or await self._store(application)
            request = self._search.of_meeting(holding)
            received = await self._transport.post(MATCH_PATH, request)
            try:
                return Found(received, self._search.find(_read(received.body), application))
            except MissingApplicationError:
                self._scratch.give_back(holding)
                holding = None
                if not written_earlier:
                    raise
            return await attempt()  # The service came back without its meetings.

        try:
            found: Found = await retry(attempt)
        finally:
            if holding:
                self._scratch.give_back(holding)
        return found

    async def _store(self, application: Application) -> str:
        meeting_id = self._scratch.take()
        try:
            await self._scratch.write(meeting_id, application)
        except RequestError:
            self._scratch.give_back(meeting_id)
            raise
        return meeting_id


class ExistingMeeting:
    """Match a meeting that the service already holds: one request, and no write."""

    def __init__(self, transport: Transport, search: Search, meeting_id: str) -> None:
        self._transport, self._search, self._meeting_id = transport, search, meeting_id
        self._by_repeat: dict[int, tuple[MatchResponse, float] | FatalError] = {}
        self._one_at_a_time = asyncio.Lock()

    async def ask(self, application: Application, repeat: int, retry: Retry) -> Found:
        async with self._one_at_a_time:
            if repeat not in self._by_repeat:
                self._by_repeat[repeat] = await self._match(retry)
        matched = self._by_repeat[repeat]
        if isinstance(matched, FatalError):
            raise matched
        response, latency_ms = matched
        try:
            index = self._search.find(response, application)
        except MissingApplicationError:
            raise RequestError(f"the meeting {self._meeting_id} has no such application") from None
        # The whole meeting on every case's line would grow with the square of its size.
        own = match_response(self._meeting_id, self._search.repository_ids, [response.raw[index]])
        return Found(Received(own, json_line(own), latency_ms), 0)

    async def _match(self, retry: Retry) -> tuple[MatchResponse, float] | FatalError:
        async def attempt() -> tuple[MatchResponse, float]:
            request = self._search.of_meeting(self._meeting_id)
            received = await self._transport.post(MATCH_PATH, request)
            return _read(received.body), received.latency_ms

        try:
            response, latency_ms = await retry(attempt)
        except RequestError as error:
            return FatalError(str(error))
        if not response.applications:
            return FatalError(f"the meeting {self._meeting_id} is unknown or has no applications")
        return response, latency_ms
