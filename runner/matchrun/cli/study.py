"""`matchrun study`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Unpack

import typer

from matchrun.api.observe import observe
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.settings import load_settings, place_of
from matchrun.cli.streams import emit, emit_lines, say
from matchrun.commits.lookup import describe_tracking
from matchrun.options import Place
from matchrun.plumbing.errors import Exit, InputError
from matchrun.plumbing.files import refuse_existing
from matchrun.study.folder import train_study, verify_study
from matchrun.study.observations import write_observations
from matchrun.study.observe_sources import observe_functions, read_sources
from matchrun.study.plan import Plan, read_plan

command = typer.Typer(help="Is a second search worth its calls?", no_args_is_help=True)

Sources = Annotated[
    list[str] | None, o.option("--source", "A Go or Python tree. Three or more.", None, "NAME=DIR")
]
HelperOff = Annotated[str | None, o.option("--baseline", "A run with the helper off.", None, "RUN")]
HelperOn = Annotated[str | None, o.option("--helper", "A run with the helper on.", None, "RUN")]


@command.command("observe")
@with_flags
def observe_(
    out: Annotated[Path, o.option("--out", "A new CSV file.", None, "FILE")],
    sources: Sources = None,
    helper_off: HelperOff = None,
    helper_on: HelperOn = None,
    **flags: Unpack[Place],
) -> None:
    """Rank each question with and without the helper, from source trees or from two runs."""
    settings = load_settings(flags)
    refuse_existing(out)
    if sources and not (helper_off or helper_on):
        with _timed("parsing"):
            functions = read_sources(sources, _say_unparsed)
        with _timed("search"):
            rows = list(observe_functions(functions))
        held = write_observations(out, rows)
    elif helper_off and helper_on and not sources:
        held = observe(helper_off, helper_on, out, **place_of(settings))
    else:
        raise InputError("pass either --source NAME=DIR, or --baseline and --helper")
    emit_lines([f"{out}: {held}."])


@command.command()
def train(
    observations: Annotated[Path, o.option("--observations", "From observe.", None, "FILE")],
    out: Annotated[Path, o.option("--out", "A new or empty folder.", None, "DIR")],
    plan: Annotated[Path | None, o.option("--plan", "Choices to change.", None, "FILE")] = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Train heads that decide when to call the helper, and hold them to the fixed bar."""
    choices = read_plan(plan) if plan else Plan()
    with _timed("training"):
        report = train_study(observations, choices, out, encoding=encoding, sheet=sheet)
    emit_lines([f"Plan: {plan}, {describe_tracking(plan)}." if plan else "Plan: the defaults."])
    emit(report)


@command.command()
def verify(folder: Annotated[Path, typer.Argument(help="What train wrote.")]) -> None:
    """Check a study's files against its manifest."""
    listed, problems = verify_study(folder)
    emit_lines(problems or [f"{folder}: all {listed} files are as they were written."])
    raise typer.Exit(Exit.FAILED if problems else Exit.OK)


def _say_unparsed(path: Path) -> None:
    say(f"{path} does not parse, and is left out")


@contextmanager
def _timed(step: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    say(f"{step} took {time.perf_counter() - started:.2f} s")
