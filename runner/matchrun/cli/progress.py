"""What stderr shows while a run goes on: log lines, and on a terminal a progress bar."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from matchrun.text import some_of


@dataclass(frozen=True)
class Watcher:
    quiet: bool
    advance: Callable[[], None] = lambda: None

    def answered(self) -> None:
        self.advance()

    def retrying(self, what: str, attempt: int, wait: float, cause: str) -> None:
        if not self.quiet:
            _log().warning("retrying", what=what, attempt=attempt, wait=round(wait, 2), cause=cause)

    def left_filled(self, meeting_ids: Sequence[str]) -> None:
        _log().error("could not clear; the next run tries again", meetings=some_of(meeting_ids))


@contextmanager
def watching(total: int, *, quiet: bool) -> Iterator[Watcher]:
    if quiet or not sys.stderr.isatty():
        yield Watcher(quiet)
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Asking", total=total)
        yield Watcher(quiet, lambda: progress.advance(task))


def _log() -> Any:
    """Made for each line: a clean run never pays for the import, and the bar may swap stderr."""
    import structlog

    renderer = structlog.dev.ConsoleRenderer(
        colors=False, sort_keys=False, repr_native_str=True, pad_event_to=0
    )
    stamp = structlog.processors.TimeStamper("%Y-%m-%dT%H:%M:%SZ")
    return structlog.wrap_logger(
        structlog.PrintLogger(sys.stderr), [structlog.processors.add_log_level, stamp, renderer]
    )
