"""What surrounds the event loop: logs, the progress bar and signals."""

import asyncio
import logging
import signal
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import structlog

from runner.errors import Interrupted

T = TypeVar("T")


def configure_logs(*, quiet: bool) -> None:
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("%Y-%m-%dT%H:%M:%SZ"),
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), sort_keys=False, repr_native_str=True, pad_event_to=0
            ),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(
            logging.ERROR if quiet else logging.INFO
        ),
        # Looked up for each line: while the progress bar shows, it stands in for stderr.
        logger_factory=lambda: structlog.PrintLogger(sys.stderr),
    )


@contextmanager
def progress_bar(total: int, *, quiet: bool) -> Iterator[Callable[[], None]]:
    """Yields what to call for each answer."""
    if quiet or not sys.stderr.isatty():
        yield lambda: None
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Asking", total=total)
        yield lambda: progress.advance(task)


def run_until_signal(work: Coroutine[Any, Any, T]) -> T:
    """A signal cancels the work, which may then clean up. A second one cuts that short."""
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
