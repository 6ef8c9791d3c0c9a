"""A look at the words as typed, for the slips that the parser would let through or quote."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matchrun.plumbing.errors import InputError

_MAY_BE_EMPTY = ("--label", "--reason")


@dataclass(frozen=True)
class CommandLine:
    command: Any
    values: dict[str, list[str]]
    """Of each flag that takes one."""
    words: list[str]
    """Those that belong to no flag."""
    has_unknown_flag: bool

    @classmethod
    def read(cls, program: Any, arguments: Sequence[str]) -> "CommandLine":
        command, rest = program, list(arguments)
        while rest and rest[0] in getattr(command, "commands", ()):
            command = command.commands[rest.pop(0)]
        options = _options(command)
        values, words, has_unknown_flag = defaultdict(list), list[str](), False
        remaining = iter(rest)
        for word in remaining:
            flag, equals, value = word.partition("=")
            if word == "--":
                words += remaining
            elif word == "-" or not word.startswith("-"):
                words.append(word)
            elif flag not in options:
                has_unknown_flag = True
            elif not options[flag].is_flag:
                values[flag].append(value if equals else next(remaining, ""))
        return cls(command, values, words, has_unknown_flag)

    def refuse_slips(self) -> None:
        """No value is quoted, since it may be a secret."""
        if self.has_unknown_flag or hasattr(self.command, "commands"):
            return
        options = _options(self.command)
        for flag, values in self.values.items():
            if len(set(values)) > 1 and not options[flag].multiple:
                raise InputError(f"{flag} is given twice, and takes one value")
            if flag not in _MAY_BE_EMPTY and not all(value.strip() for value in values):
                raise InputError(f"{flag} is given no value; is a variable unset?")
        arguments = [p for p in self.command.params if p.param_type_name == "argument"]
        if len(self.words) > len(arguments) and all(p.nargs == 1 for p in arguments):
            raise InputError(
                f"{self.command.name} got more words than it takes; "
                "put quotes round a value that holds a space, and see --help"
            )
        if not all(word.strip() for word in self.words):
            raise InputError("an argument is empty; is a variable unset?")


def _options(command: Any) -> dict[str, Any]:
    return {flag: p for p in command.params if p.param_type_name == "option" for flag in p.opts}
