"""The exit codes."""

from enum import IntEnum


class Exit(IntEnum):
    """Where several apply, the highest wins. A signal gives 128 plus its number."""

    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    NO_VERDICT = 3
