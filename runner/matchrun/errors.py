"""Errors that a user can act on. Anything else that escapes a command is a crash."""

from collections.abc import Sequence

from pydantic import ValidationError

MOST_PROBLEMS_SHOWN = 200


class MatchrunError(Exception):
    """A failure whose message is the whole story, so it is shown without a traceback."""


class InputError(MatchrunError):
    """Bad usage or input."""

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


def validation_problems(error: ValidationError) -> list[str]:
    """One `key: what is wrong` line per problem. The input is left out: it may be a secret."""
    problems = []
    for detail in error.errors(include_input=False, include_url=False):
        key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in detail["loc"])
        message = detail["msg"].removeprefix("Value error, ")
        problems.append(f"{key.lstrip('.')}: {message}" if key else message)
    return problems
