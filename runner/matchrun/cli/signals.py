"""Running the event loop so that a signal ends it in good order."""

import asyncio
import gc
import signal
from collections.abc import Coroutine
from typing import Any, TypeVar

from matchrun.errors import Interrupted

T = TypeVar("T")


def run_until_signal(work: Coroutine[Any, Any, T]) -> T:
    """A signal cancels the work, which may then clean up. A second one cuts that short."""
    # Failed requests do leave cycles. At the default threshold, every answer is walked many times.
    gc.set_threshold(200_000, 20, 100)
    gc.enable()
    received: list[int] = []
    with asyncio.Runner() as runner:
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
