"""Results go to stdout, and everything else to stderr."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from matchrun.text import printable


def emit(text: str) -> None:
    """Write a result. A reader that stops early, as `head` does, leaves the exit code alone."""
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def emit_lines(lines: Iterable[str]) -> None:
    emit("".join(f"{printable(line)}\n" for line in lines))


def say(message: object) -> None:
    """Tell the person at the terminal, or the reader of cron's mail."""
    lines = [printable(line) for line in str(message).split("\n")]
    with suppress(OSError):
        print("matchrun: " + "\n".join(lines), file=sys.stderr, flush=True)
