"""Spacing out the requests of a run, and trying again after a transient failure."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from matchrun.matchers.failures import AskError, CrashError, NextStepError, TransientError
from matchrun.options import Asking
from matchrun.plumbing import log
from matchrun.plumbing.redaction import Redactor
from matchrun.plumbing.text import printable, shorten

JITTER = 0.25
_RECOVERY = 0.8
_LONGEST_WAIT_IN_BACKOFFS = 60
_TRANSIENT = retry_if_exception_type(TransientError)

T = TypeVar("T")


class Pacer:
    """Each overload doubles the gap between requests, and each success shrinks it again."""

    def __init__(self, rate: float | None, backoff: float) -> None:
        self._rate_gap = 1 / rate if rate else 0.0
        self._least_gap, self._widest_gap = backoff / 10, backoff * 2
        self.gap = 0.0
        self._last_start = self._held_until = self._slowed_at = float("-inf")
        self._queue = asyncio.Lock()

    async def turn(self) -> float:
        """Wait until a request may start, and return that moment."""
        async with self._queue:
            while (delay := self._next_start() - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(delay)
            self._last_start = time.monotonic()
            return self._last_start

    def slow_down(self, started: float, retry_after: float | None) -> None:
        now = time.monotonic()
        self._held_until = max(self._held_until, now + (retry_after or 0))
        # Requests that were in flight together report the same overload.
        if started >= self._slowed_at:
            self._slowed_at = now
            self.gap = min(max(self.gap * 2, self._least_gap), self._widest_gap)

    def speed_up(self) -> None:
        self.gap = self.gap * _RECOVERY if self.gap > self._least_gap / 10 else 0.0

    def lift(self) -> None:
        """For the last few requests of a run that is being stopped, which cannot wait."""
        self._rate_gap = self.gap = self._held_until = 0.0

    def _next_start(self) -> float:
        return max(self._held_until, self._last_start + max(self.gap, self._rate_gap))


class Spells:
    """Numbers the spells in which a service crashes, so that an outage is one and not many.

    Calls overlap, so only their order proves anything: a spell ends when an attempt that began
    in it succeeds, and the next begins when an attempt that began after that crashes.
    """

    def __init__(self) -> None:
        self.phase = 0
        """Odd during a spell."""

    def note(self, began_in: int, *, crashed: bool) -> int:
        """Returns the number of the last spell, from 1."""
        if began_in == self.phase and crashed != bool(self.phase % 2):
            self.phase += 1
        return (self.phase + 1) // 2


class Retrier:
    """What the requests of one run share."""

    def __init__(self, limits: Asking, redact: Redactor) -> None:
        self.limits, self.redact = limits, redact
        self.pacer = Pacer(limits["rate"], limits["backoff"])
        self.successes, self.spells = 0, Spells()
        self.overloaded: set[str] = set()
        """The subjects that have met an overload."""

    def heed(self, error: AskError, started: float) -> None:
        """An overload slows the whole run."""
        if isinstance(error, TransientError) and error.overload:
            self.pacer.slow_down(started, error.retry_after)

    def nominal_wait(self, attempt: int) -> float:
        return self.limits["backoff"] * min(1 << (attempt - 1), _LONGEST_WAIT_IN_BACKOFFS)

    def wait(self, attempt: int, error: TransientError) -> float:
        jittered = self.nominal_wait(attempt) * random.uniform(1 - JITTER, 1 + JITTER)
        return max(jittered, error.retry_after or 0)

    def safe_text(self, error: AskError) -> str:
        # Redacted first: a cut through a secret would leave its start unrecognised.
        text = self.redact.message(str(error))
        return printable(text if isinstance(error, NextStepError) else shorten(text, 400))


class Attempts:
    """The attempts at one subject, such as a case. Each is counted and logged."""

    def __init__(self, retrier: Retrier, subject: str, retries: int | None = None) -> None:
        self._retrier, self._subject = retrier, subject
        self._retries = retrier.limits["retries"] if retries is None else retries
        self._round_began = (0, retrier.successes)
        self.count = self.crash = 0

    async def __call__(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Calls `attempt` until it succeeds, fails for good, or the retries are used up."""
        # The waits are slept here, since AsyncRetrying inspects its callbacks on every attempt,
        # which takes an eighth of a run's CPU.
        waits: list[float] = []
        retrying = Retrying(
            sleep=waits.append,
            retry=_TRANSIENT,
            stop=self._gives_up,
            wait=lambda state: self._retrier.wait(self._in_this_round or 1, _error(state)),
            before_sleep=self._log_retry,
            reraise=True,
        )
        try:
            for manager in retrying:
                if waits:
                    await asyncio.sleep(waits.pop())
                with manager:
                    self.count += 1
                    result = await self._watched(attempt)
                    break
        except AskError as error:
            self._log(log.debug, "failed", cause=self._retrier.safe_text(error))
            raise
        self._retrier.successes += 1
        self._log(log.debug, "answered")
        return result

    async def _watched(self, attempt: Callable[[], Awaitable[T]]) -> T:
        spells = self._retrier.spells
        began_in = spells.phase
        try:
            result = await attempt()
        except CrashError:
            self.crash = spells.note(began_in, crashed=True)
            raise
        spells.note(began_in, crashed=False)
        return result

    @property
    def _in_this_round(self) -> int:
        return self.count - self._round_began[0]

    def _gives_up(self, state: RetryCallState) -> bool:
        retrier, error = self._retrier, _error(state)
        if error.overload:
            retrier.overloaded.add(self._subject)
        if self._in_this_round <= self._retries:
            return False
        # Under a standing quota other cases may win every window, so this one gets a new round.
        shared = error.overload and len(retrier.overloaded) > 1
        starved = shared and retrier.successes > self._round_began[1]
        self._round_began = (self.count, retrier.successes)
        return not (starved and self._retries)

    def _log_retry(self, state: RetryCallState) -> None:
        cause = self._retrier.safe_text(_error(state))
        self._log(log.warning, "retrying", wait=round(state.upcoming_sleep, 2), cause=cause)

    def _log(self, at_level: Callable[..., None], outcome: str, **details: object) -> None:
        at_level("attempt", subject=self._subject, attempt=self.count, outcome=outcome, **details)


def _error(state: RetryCallState) -> TransientError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, TransientError)
    return error
