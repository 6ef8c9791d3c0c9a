"""Running the event loop so that a signal ends it in good order."""

import gc
import signal
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, TypeVar

from matchrun.plumbing.errors import Interrupted

T = TypeVar("T")

SECONDS_AFTER_A_SECOND_SIGNAL = 1.5
"""One request to stop often arrives twice, from the terminal and from a parent such as make."""


def on_signals(handler: Callable[[int, FrameType | None], None]) -> dict[int, Any]:
    """Returns the earlier handlers. Under `nohup`, a hang-up stays ignored."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    return {number: signal.signal(number, handler) for number in numbers}


def run_until_signal(work: Coroutine[Any, Any, T]) -> T:
    """A signal cancels the work, which may then clean up. A second one soon cuts that short."""
    import asyncio  # Slow to import, and every command needs `on_signals`.

    received: list[int] = []
    with _collecting_garbage(), asyncio.Runner() as runner:
        loop = runner.get_loop()
        task = loop.create_task(work)

        def cancel(number: int, _frame: object) -> None:
            delay = SECONDS_AFTER_A_SECOND_SIGNAL if received else 0
            received.append(number)
            loop.call_soon_threadsafe(lambda: loop.call_later(delay, task.cancel))

        earlier = on_signals(cancel)
        try:
            return loop.run_until_complete(task)
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
            if received:
                raise Interrupted(received[0])


@contextmanager
def _collecting_garbage() -> Iterator[None]:
    """Requests do leave cycles, but the usual threshold walks too often."""
    was_enabled, thresholds = gc.isenabled(), gc.get_threshold()
    gc.set_threshold(50_000, 20, 100)
    gc.enable()
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        if not was_enabled:
            gc.disable()
