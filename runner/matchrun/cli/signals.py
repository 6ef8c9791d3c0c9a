"""Running the event loop so that a signal ends it in good order."""

import asyncio
import gc
import signal
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from matchrun.plumbing.errors import Interrupted

T = TypeVar("T")


def run_until_signal(work: Coroutine[Any, Any, T]) -> T:
    """A signal cancels the work, which may then clean up. A second one cuts that short."""
    received: list[int] = []
    with _collecting_garbage(), asyncio.Runner() as runner:
        loop = runner.get_loop()
        task = loop.create_task(work)

        def cancel(number: int, _frame: object) -> None:
            received.append(number)
            loop.call_soon_threadsafe(task.cancel)

        earlier = {n: signal.signal(n, cancel) for n in (signal.SIGINT, signal.SIGTERM)}
        try:
            return loop.run_until_complete(task)
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
            if received:
                raise Interrupted(received[0])


@contextmanager
def _collecting_garbage() -> Iterator[None]:
    """Requests and users' matchers do leave cycles, but the usual threshold walks too often."""
    was_enabled, thresholds = gc.isenabled(), gc.get_threshold()
    gc.set_threshold(50_000, 20, 100)
    gc.enable()
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        if not was_enabled:
            gc.disable()
