"""The service as the workers see it: an application in, an answer or an error out."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from matchrun.answers import Answer, read_recommendations
from matchrun.files import json_line
from matchrun.matchers.pacing import Pacer
from matchrun.matchers.retrying import RetryPolicy
from matchrun.matchers.whylog.connection import Connection
from matchrun.matchers.whylog.failures import (
    FatalError,
    RequestError,
    TransientError,
    WrongPathError,
)
from matchrun.matchers.whylog.protocols import (
    ExistingMeeting,
    Found,
    InlineProtocol,
    MeetingProtocol,
    Search,
)
from matchrun.matchers.whylog.requests import Application
from matchrun.matchers.whylog.responses import raw_applications
from matchrun.matchers.whylog.scratch import Ledger, ScratchMeetings
from matchrun.matchers.whylog.transport import Transport
from matchrun.text import printable, shorten

HURRIED_SECONDS = 5.0

OnRetry = Callable[[str, int, float, str], None]
"""Gets what is being retried, the attempt that failed, the seconds to wait, and the cause."""


class StopRunError(Exception):
    """No further case is worth asking. The text is safe to show."""


@dataclass(frozen=True)
class Limits:
    concurrency: int
    timeout: float
    retry: RetryPolicy
    rate: float | None = None


class Reply(NamedTuple):
    answer: Answer
    response: bytes = b"null"
    application: int | None = None
    retries_used_up: bool = False


class MatchService:
    """Nothing that leaves this class holds a secret."""

    _protocol: InlineProtocol | MeetingProtocol | ExistingMeeting | None = None

    def __init__(
        self,
        connection: Connection,
        search: Search,
        limits: Limits,
        ledger: Ledger,
        on_retry: OnRetry,
    ) -> None:
        self._connection, self._search, self._limits = connection, search, limits
        self._on_retry = on_retry
        self._answered = 0
        self._overloaded: set[str] = set()
        self._pacer = Pacer(limits.rate, limits.retry.backoff)
        self._transport = Transport(connection, self._pacer, limits.concurrency, limits.timeout)
        self._scratch = ScratchMeetings(self._transport, ledger)

    async def choose_protocol(self, protocol: str, meeting_id: str | None) -> None:
        if meeting_id is not None:
            self._protocol = ExistingMeeting(self._transport, self._search, meeting_id)
        elif protocol == "meeting" or (protocol == "auto" and await self._stores_meetings()):
            self._protocol = MeetingProtocol(self._transport, self._search, self._scratch)
        else:
            self._protocol = InlineProtocol(self._transport, self._search)

    async def ask(self, application: Application, repeat: int, case_id: str) -> Reply:
        setbacks: list[TransientError] = []
        try:
            found = await self._ask_while_starved(application, repeat, case_id, setbacks)
        except FatalError as error:
            raise StopRunError(self._safe(error)) from None
        except RequestError as error:
            answer = Answer(error=self._safe(error), attempts=len(setbacks) + 1)
            return Reply(answer, retries_used_up=isinstance(error, TransientError))
        self._answered += 1
        body, text, latency_ms = found.received
        if self._connection.may_echo_a_secret(text):
            body = self._connection.redact_json(body)
            text = json_line(body)
        commits = raw_applications(body)[found.application].get("recommended_commits") or []
        answer = Answer(read_recommendations(commits), None, len(setbacks) + 1, latency_ms)
        return Reply(answer, text, found.application)

    async def clean_up(self) -> None:
        """Clear the scratch meetings, with as many retries as a case gets."""
        if isinstance(self._protocol, MeetingProtocol):
            await self._clear_meetings(self._limits.retry)

    async def close(self) -> list[str]:
        """Clear in a hurry what is still filled, and return the meetings that may be left so."""
        try:
            if not isinstance(self._protocol, MeetingProtocol):
                return []
            await self._scratch.settle(HURRIED_SECONDS)
            self._pacer.lift()
            usual = self._limits.retry
            with suppress(TimeoutError):
                async with asyncio.timeout(HURRIED_SECONDS):
                    await self._clear_meetings(RetryPolicy(min(usual.retries, 2), usual.backoff))
        finally:
            await self._transport.close()
            self._scratch.close()
        return self._scratch.uncleared()

    async def _ask_while_starved(
        self, application: Application, repeat: int, case_id: str, setbacks: list[TransientError]
    ) -> Found:
        """Under a standing quota, other cases may win each window. Their loser starts over."""
        assert self._protocol is not None

        def on_retry(error: TransientError, attempt: int, wait: float) -> None:
            setbacks.append(error)
            if error.overload:
                self._overloaded.add(case_id)
            self._report_retry(case_id, error, attempt, wait)

        retry = partial(self._limits.retry.call, on_retry=on_retry)
        while True:
            answered_before = self._answered
            try:
                return await self._protocol.ask(application, repeat, retry)
            except TransientError as error:
                shared = error.overload and len(self._overloaded) > 1
                if not (shared and self._answered > answered_before):
                    raise
                setbacks.append(error)

    async def _stores_meetings(self) -> bool:
        # The probe's meeting is never lent: a probe that lands late would empty it.
        meeting_id = self._scratch.take()
        self._scratch.mark_cleared(meeting_id)
        try:
            await self._retry(self._limits.retry, "probe", partial(self._scratch.clear, meeting_id))
        except WrongPathError:
            return False
        except TransientError as error:
            raise StopRunError(f"the service is down: {self._safe(error)}") from None
        except RequestError as error:
            raise StopRunError(self._safe(error)) from None
        return True

    async def _clear_meetings(self, policy: RetryPolicy) -> None:
        waiting = iter(self._scratch.uncleared())

        async def clear_until_one_fails() -> None:
            with suppress(RequestError):
                for meeting_id in waiting:
                    await self._retry(policy, "clean-up", partial(self._scratch.clear, meeting_id))
                    self._scratch.mark_cleared(meeting_id)

        await asyncio.gather(*(clear_until_one_fails() for _ in range(self._limits.concurrency)))

    async def _retry(
        self, policy: RetryPolicy, what: str, attempt: Callable[[], Awaitable[None]]
    ) -> None:
        await policy.call(attempt, partial(self._report_retry, what))

    def _report_retry(self, what: str, error: TransientError, attempt: int, wait: float) -> None:
        self._on_retry(what, attempt, wait, self._safe(error))

    def _safe(self, error: RequestError) -> str:
        # Redacted first: a cut through a secret would leave its start unrecognised.
        return printable(shorten(self._connection.redact(str(error)), 400))
