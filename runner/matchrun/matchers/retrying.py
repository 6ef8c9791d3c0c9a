"""Trying again after a transient failure."""

import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt

from matchrun.matchers.whylog.failures import TransientError

T = TypeVar("T")

JITTER = 0.25
_LONGEST_WAIT_IN_BACKOFFS = 60


@dataclass(frozen=True)
class RetryPolicy:
    retries: int
    backoff: float
    """The first wait, in seconds."""

    def nominal_wait(self, attempt: int) -> float:
        return self.backoff * min(1 << (attempt - 1), _LONGEST_WAIT_IN_BACKOFFS)

    def wait(self, attempt: int, error: TransientError) -> float:
        jittered = self.nominal_wait(attempt) * random.uniform(1 - JITTER, 1 + JITTER)
        return max(jittered, error.retry_after or 0)

    async def call(
        self,
        attempt: Callable[[], Awaitable[T]],
        on_retry: Callable[[TransientError, int, float], None],
    ) -> T:
        """`on_retry` gets the error, the number of the attempt that failed, and the wait."""
        # Most first attempts succeed, and setting up tenacity for each shows in the profile.
        try:
            return await attempt()
        except TransientError as error:
            first_failure = [error]

        async def replay_then_attempt() -> T:
            if first_failure:
                raise first_failure.pop()
            return await attempt()

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(TransientError),
            stop=stop_after_attempt(self.retries + 1),
            wait=lambda state: self.wait(state.attempt_number, _error(state)),
            before_sleep=lambda state: on_retry(
                _error(state), state.attempt_number, state.upcoming_sleep
            ),
            reraise=True,
        )
        return await retrying(replay_then_attempt)


def _error(state: RetryCallState) -> TransientError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, TransientError)
    return error
