"""Flags: those that come from a group of options, and others that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from matchrun.plumbing.options import Declared, checked, declared

TARGET = "Where to ask"
OUTPUT = "Output"


def option(name: str, text: str, panel: str | None = None, metavar: str = "") -> Any:
    """A flag with no `metavar` is a switch."""
    return typer.Option(name, help=text, rich_help_panel=panel, metavar=metavar, show_default=False)


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """For a command that ends in `**flags: Unpack[Group]`. It gets the flags that were given."""
    *own, flags = inspect.signature(command).parameters.values()
    (group,) = get_args(flags.annotation)
    added = [
        _parameter(*item) for item in declared(group).items() if item[1].option.flag is not None
    ]

    @wraps(command)
    def called(**values: object) -> None:
        given = {flag.name: values.pop(flag.name) or None for flag in added}
        command(**values, **checked(group, given, as_flags=True))

    called.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    called.__annotations__ = {flag.name: flag.annotation for flag in (*own, *added)}
    return called


def _parameter(key: str, declaration: Declared) -> inspect.Parameter:
    """Its value stays text, to be read as a variable's is."""
    about, _, heading = declaration
    kind = list[str] if about.is_repeatable else str if about.metavar else bool
    text = about.help + " Repeatable." * about.is_repeatable
    text += f" Default: {about.default}." if about.default else ""
    flag = option(about.flag_for(key), text, heading, about.metavar)
    annotation: Any = Annotated[kind | None, flag]
    return inspect.Parameter(
        key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


Repo = Annotated[
    Path | None, option("--repo", "Use the built-in matcher on a git history.", TARGET, "DIR")
]
Sample = Annotated[bool, option("--sample", "Use the built-in matcher on the sample.", TARGET)]
Until = Annotated[
    str | None, option("--until", "With --repo: index no commit after this.", TARGET, "REV")
]
Helper = Annotated[
    bool, option("--helper", "Built-in matcher: also search split identifiers.", TARGET)
]

Target = Annotated[str | None, option("--target", "Take its settings.", None, "NAME")]
Yes = Annotated[bool, option("--yes", "Do not ask for a confirmation.")]

DryRun = Annotated[bool, option("--dry-run", "List what would go, and remove nothing.")]
Json = Annotated[bool, option("--json", "Print one JSON object.", OUTPUT)]
Quiet = Annotated[bool, option("--quiet", "Print nothing unless there is trouble.", OUTPUT)]
Verbose = Annotated[bool, option("--verbose", "Log each run, attempt and case.", OUTPUT)]
LogJson = Annotated[bool, option("--log-json", "Log them as JSON lines.", OUTPUT)]

Encoding = Annotated[
    str | None, option("--encoding", "Of a CSV file, such as cp949.", None, "NAME")
]
Sheet = Annotated[str | None, option("--sheet", "Which sheet of a workbook.", None, "NAME")]

StoredRun = Annotated[
    str | None,
    typer.Argument(
        help="A path, label or target. Default: the newest finished run.", show_default=False
    ),
]
