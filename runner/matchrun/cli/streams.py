"""Results go to stdout, and the log and the progress bar to stderr."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any, Protocol, TextIO

from matchrun.plumbing import log
from matchrun.plumbing.console import page
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import printable


class Showable(Protocol):
    def lines(self) -> Iterable[str]: ...
    def to_json(self) -> object: ...


def show(found: Showable, *, json: bool) -> None:
    if json:
        emit_json(found.to_json())
    else:
        emit_lines(found.lines())


def emit(text: str) -> None:
    """Write a result. A reader that stops early, as `head` does, leaves the exit code alone."""
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        _discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise


def emit_lines(lines: Iterable[str]) -> None:
    is_terminal = sys.stdout.isatty() and os.getenv("TERM") != "dumb"
    colour = (is_terminal or bool(os.getenv("FORCE_COLOR"))) and not os.getenv("NO_COLOR")
    emit(page(lines, colour=colour))


def emit_json(document: Any) -> None:
    from matchrun.plumbing.json_text import chunks

    for chunk in chunks(document):
        emit(chunk)
    emit("\n")


def say(message: object) -> None:
    """Tell the person at the terminal, or the reader of cron's mail, even under --quiet."""
    log.error(str(message))


def confirmed(otherwise: str) -> bool:
    """Asks the person at the terminal. Where there is none, it raises `InputError`."""
    if not sys.stdin.isatty():
        raise InputError(f"{otherwise}; pass --yes to go ahead")
    emit("Go ahead? [y/N] ")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _discard(stream: TextIO) -> None:
    """Or Python would try the write again at exit, and change the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Stderr(logging.Handler):
    """It looks `sys.stderr` up for each line, since the progress bar swaps it."""

    verbose = as_json = False

    def emit(self, record: logging.LogRecord) -> None:
        from structlog import processors, stdlib

        self.formatter = self.formatter or stdlib.ProcessorFormatter(
            processors=[
                stdlib.ExtraAdder(),
                stdlib.ProcessorFormatter.remove_processors_meta,
                processors.add_log_level,
                processors.TimeStamper("iso"),
                processors.JSONRenderer() if self.as_json else self._for_people,
            ]
        )
        try:
            print(self.format(record), file=sys.stderr, flush=True)
        except OSError:
            _discard(sys.stderr)

    def _for_people(self, _logger: object, _method: str, event: MutableMapping[str, Any]) -> str:
        stamp, level = event.pop("timestamp"), event.pop("level")
        text = "\n".join(filter(None, (event.pop("event"), event.pop("traceback", None))))
        lines = [printable(line) for line in text.split("\n")]
        fields = (
            printable(f" {key}={value!r}") for key, value in event.items() if value is not None
        )
        start = f"{stamp} {level:<7} " if self.verbose else "matchrun: "
        return start + "\n".join(lines) + "".join(fields)


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    handler, level, propagate = _Stderr(), log.LOGGER.level, log.LOGGER.propagate
    log.LOGGER.addHandler(handler)
    log.LOGGER.setLevel(logging.WARNING)
    log.LOGGER.propagate = False  # A Python matcher may have set up the root logger.
    try:
        yield
    finally:
        log.LOGGER.removeHandler(handler)
        log.LOGGER.setLevel(level)
        log.LOGGER.propagate = propagate


def choose_log(*, verbose: bool = False, as_json: bool = False, quiet: bool = False) -> None:
    """Either of `verbose` and `as_json` shows every event. `quiet` leaves only errors."""
    usual = logging.ERROR if quiet else logging.WARNING
    log.LOGGER.setLevel(logging.DEBUG if verbose or as_json else usual)
    for handler in log.LOGGER.handlers:
        if isinstance(handler, _Stderr):
            handler.verbose, handler.as_json, handler.formatter = verbose, as_json, None


@contextmanager
def progress_bar(
    *, wanted: bool, doing: str = "Asking"
) -> Iterator[Callable[[int, int], None] | None]:
    if not (wanted and sys.stderr.isatty()):
        yield None
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(doing, total=None)
        yield lambda done, due: progress.update(task, completed=done, total=due)
