"""The entry point: finds the command, and turns every way of ending into an exit code."""

import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from matchrun.cli.command_line import CommandLine
from matchrun.cli.signals import on_signals
from matchrun.cli.streams import choose_log, emit, logging_to_stderr, say
from matchrun.plumbing.errors import Exit, Interrupted, MatchrunError
from matchrun.plumbing.redaction import without_url_secrets
from matchrun.plumbing.version import __version__

# Each is a module here, whose `command` is a function or a `typer.Typer` of subcommands.
COMMANDS = (
    "init",
    "run",
    "evaluate",
    "diff",
    "compare",
    "explain",
    "accept",
    "history",
    "prune",
    "sweep",
    "tune",
    "serve",
    "cases",
    "corpus",
    "cassette",
    "study",
)

# Click's class, which older versions of typer import and newer ones hold a private copy of.
_UsageError: Any = typer.BadParameter.__base__


def main() -> NoReturn:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It was closed: only the exit code is wanted.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Cron's locale is seldom UTF-8.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    on_signals(_interrupt)
    # Cases and answers hold no cycles, so walking them is wasted. `signals` turns collection on.
    gc.disable()
    try:
        sys.exit(invoke(sys.argv[1:]))
    except Interrupted as interruption:  # A second signal, while the first was being reported.
        sys.exit(128 + interruption.signal_number)
    finally:
        gc.freeze()  # Or the interpreter would walk every object once more as it ends.


def invoke(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    with logging_to_stderr():
        line = None
        choose_log(as_json="--log-json" in arguments)  # For a mistake in the flags too.
        try:
            program = _program(tuple(name for name in arguments[:1] if name in COMMANDS))
            line = CommandLine.read(program, arguments)
            line.refuse_slips()
            return int(program.main(list(arguments), "matchrun", standalone_mode=False) or 0)
        except _UsageError as error:
            code, why = Exit.BAD_INPUT.value, error.format_message()
        except Interrupted as interruption:
            number = interruption.signal_number
            code, why = 128 + number, f"interrupted by {signal.Signals(number).name}"
        except MatchrunError as error:
            code, why = error.exit_code, str(error)
        except OSError as error:
            code, why = Exit.NO_VERDICT, str(error)
        except SystemExit:  # rich raises it when the reader of --help hangs up.
            code, why = Exit.NO_VERDICT, ""
        except Exception:
            code, why = (
                Exit.NO_VERDICT,
                f"crashed, so there is no verdict\n{traceback.format_exc()}",
            )
        if why := without_url_secrets(why.rstrip()):
            say(why)
        if line and line.values:
            from matchrun.cli.outputs import withdraw_verdicts

            withdraw_verdicts(line, why)
        return int(code)


@cache
def _program(called: tuple[str, ...]) -> Any:
    """Only the command that is called gets imported."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_matchrun)
    for name in called or COMMANDS:
        command = import_module(f"matchrun.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return typer.main.get_command(app)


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
