"""Groups of options. A group is a `TypedDict`, and each key is annotated with its `Option`.

So one declaration is a typed keyword of the library, a setting and a flag.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter, ValidationError
from typing_extensions import is_typeddict

from matchrun.plumbing.errors import InputError, validation_problems
from matchrun.plumbing.text import likely_meant, some_of

Group = TypeVar("Group", bound=Mapping[str, object])

GIVEN = "given"
"""The validators' context for what a user gives, as against what an older release stored."""


@dataclass(frozen=True)
class Option:
    help: str
    metavar: str = ""
    """An option without one is a switch."""
    default: object = None
    flag: str | None = ""
    """By default the key, with hyphens. None for a setting that has no flag."""
    is_repeatable: bool = False
    is_setting: bool = True
    """Whether `matchrun.toml` and a variable may give it too."""

    def flag_for(self, key: str) -> str:
        return self.flag or f"--{key.replace('_', '-')}"


class Declared(NamedTuple):
    option: Option
    annotation: Any
    heading: str
    """The first line of the docstring of the group that declares it."""


@cache
def declared(group: Any) -> dict[str, Declared]:
    """The options of a group, and of those that it extends."""
    found: dict[str, Declared] = {}
    for base in filter(is_typeddict, group.__orig_bases__):
        found |= declared(base)
    heading = (group.__doc__ or "").partition("\n")[0].rstrip(".")
    for key, annotation in group.__annotations__.items():
        for mark in getattr(annotation, "__metadata__", ()):
            if isinstance(mark, Option) and key not in found:
                found[key] = Declared(mark, annotation, heading)
    return found


def defaults(group: type[Group]) -> Group:
    values = {k: o.default if o.metavar else False for k, (o, _, _) in declared(group).items()}
    return cast(Group, values)


def only(group: type[Group], wider: Mapping[str, object]) -> Group:
    """The part of `wider` that belongs to `group`."""
    return cast(Group, {key: wider[key] for key in group.__annotations__ if key in wider})


def read(group: type[Group], given: Mapping[str, object]) -> Group:
    """Every option of `group`: as given, or else its default. Raises `InputError`."""
    return cast(Group, {**defaults(group), **checked(group, given)})


def checked(group: type[Group], given: Mapping[str, object], *, as_flags: bool = False) -> Group:
    """Only the options that are given, and None is not. Raises `InputError`."""
    options, values, problems = declared(group), {}, []
    for key, value in given.items():
        if key not in options:
            problems.append(f"{key}: {about_unknown(key, options)}")
        elif isinstance(value, bool) and options[key].option.metavar:
            problems.append(f"{key}: must not be true or false")
        elif value is not None:
            try:
                values[key] = _adapter(group, key).validate_python(value, context=GIVEN)
            except ValidationError as error:
                name = options[key].option.flag_for(key) if as_flags else key
                problems.append(f"{name}: {validation_problems(error)[0]}")
    if problems:
        raise InputError.listing("the flags" if as_flags else "the settings", problems)
    return cast(Group, values)


def about_unknown(key: str, known: Collection[str]) -> str:
    if meant := likely_meant(key, known):
        return f"unknown key; did you mean {meant}?"
    return f"unknown key; the keys are {some_of(known, 50)}"


@cache
def _adapter(group: Any, key: str) -> TypeAdapter[object]:
    """One to a key, so that a command pays at its start only for what it is given."""
    return TypeAdapter(declared(group)[key].annotation, config=ConfigDict(allow_inf_nan=False))
