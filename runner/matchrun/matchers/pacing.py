"""Spacing out the requests of the whole run: for `--rate`, and when the service is overloaded."""

import asyncio
import time

_RECOVERY = 0.8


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
