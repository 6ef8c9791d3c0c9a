"""Errors that a user can act on, and the exit codes. Anything else that escapes is a crash."""

from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING

from matchrun.plumbing.hashes import HASH_PATTERN

if TYPE_CHECKING:
    from pydantic import ValidationError
    from pydantic_core import ErrorDetails

MOST_PROBLEMS_SHOWN = 200
NOT_BLANK = r"\S"
HALF_A_PAIR = "holds half of a surrogate pair, which is not text"


class Exit(IntEnum):
    """Where several apply, the highest wins. A signal gives 128 plus its number."""

    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    NO_VERDICT = 3


class MatchrunError(Exception):
    """The base of matchrun's errors. Its message is the whole story, and holds no secret."""

    exit_code = Exit.NO_VERDICT


class InputError(MatchrunError):
    """A setting, an argument or a file cannot be used."""

    exit_code = Exit.BAD_INPUT

    @classmethod
    def listing(cls, source: object, problems: Sequence[str]) -> "InputError":
        """Every problem of one file at once."""
        if len(problems) == 1:
            return cls(f"{source}: {problems[0]}")
        lines = [f"{source} has {len(problems)} problems:"]
        lines += [f"  {problem}" for problem in problems[:MOST_PROBLEMS_SHOWN]]
        if len(problems) > MOST_PROBLEMS_SHOWN:
            lines.append(f"  and {len(problems) - MOST_PROBLEMS_SHOWN} more")
        return cls("\n".join(lines))


class NoVerdictError(MatchrunError):
    """The question could not be answered: a held lock, a full disk, an unfinished run."""


class Interrupted(BaseException):
    """A signal ended the command."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


def validation_problems(error: "ValidationError") -> list[str]:
    """One `key: what is wrong` line per problem. The input is left out: it may be a secret."""
    problems = []
    for detail in error.errors(include_input=False, include_url=False):
        key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in detail["loc"])
        message = _in_plain_words(detail)
        problems.append(f"{key.lstrip('.')}: {message}" if key else message)
    return problems


_PLAIN_WORDS = {
    "missing": "required",
    "tuple_type": "must be a list",
    "string_type": "must be text, in quotes",
    "string_unicode": HALF_A_PAIR,
}
_PATTERNS = {HASH_PATTERN: "must be one hash of 7 to 64 hex digits", NOT_BLANK: "must not be blank"}


def _in_plain_words(detail: "ErrorDetails") -> str:
    context = detail.get("ctx", {})
    if detail["type"] == "value_error":
        return str(context["error"])
    plain = _PLAIN_WORDS.get(detail["type"]) or _PATTERNS.get(context.get("pattern", ""))
    return plain or detail["msg"]
