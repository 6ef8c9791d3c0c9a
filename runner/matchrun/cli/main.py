"""The entry point: finds the command, and turns every way of ending into an exit code."""

import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from matchrun import __version__
from matchrun.cli.exits import Exit
from matchrun.cli.streams import emit, say
from matchrun.errors import InputError, Interrupted, MatchrunError

# Each is a module here, whose `command` is a function or a `typer.Typer` of subcommands.
COMMANDS = (
    "run",
    "evaluate",
    "diff",
    "accept",
    "history",
    "prune",
    "sweep",
    "serve",
    "cases",
    "study",
)


def main() -> NoReturn:
    if sys.stdout is None:  # It was closed: only the exit code is wanted.
        sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Cron's locale is seldom UTF-8.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    # Cases and answers hold no cycles, so walking them is wasted. `signals` turns collection on.
    gc.disable()
    _exit_at_once(invoke(sys.argv[1:], on_exit=_exit_at_once))


def _exit_at_once(code: int) -> NoReturn:
    """Freeing a large set object by object is slow, and the system does it in one step."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(code)


def invoke(arguments: Sequence[str], on_exit: Callable[[int], int] = int) -> int:
    """`on_exit` sees the code of a command that ended well, before its data is freed."""
    try:
        _application(arguments)(args=list(arguments), prog_name="matchrun")
    except SystemExit as ending:
        return on_exit(int(ending.code or 0))
    except Interrupted as interruption:
        say(f"interrupted by {signal.Signals(interruption.signal_number).name}")
        return 128 + interruption.signal_number
    except MatchrunError as error:
        say(error)
        return Exit.BAD_INPUT if isinstance(error, InputError) else Exit.NO_VERDICT
    except OSError as error:
        say(error)
        return Exit.NO_VERDICT
    except Exception:
        say(f"crashed, so there is no verdict\n{traceback.format_exc().rstrip()}")
        return Exit.NO_VERDICT
    return Exit.OK


def _application(arguments: Sequence[str]) -> typer.Typer:
    """Only the command that is called gets imported."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_matchrun)
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        command = import_module(f"matchrun.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            # `run` refuses stray words itself, without quoting what may be a secret.
            app.command(name, context_settings={"allow_extra_args": name == "run"})(command)
    return app


def _interrupt(number: int, _frame: object) -> NoReturn:
    raise Interrupted(number)


def _print_version(asked: bool) -> None:
    if asked:
        emit(f"matchrun {__version__}\n")
        raise typer.Exit


def _matchrun(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_print_version,
            is_eager=True,
            metavar="",
            help="Show the version.",
        ),
    ] = False,
) -> None:
    """Tell whether a commit matcher got better or worse. Try: matchrun run --sample"""
