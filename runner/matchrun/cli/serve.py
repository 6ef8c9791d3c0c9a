"""`matchrun serve`."""

import asyncio
from typing import Annotated

import typer

from matchrun.cli import options as o
from matchrun.cli.builtin import built_in, check_flags
from matchrun.cli.runs import locate
from matchrun.cli.settings import load_settings
from matchrun.cli.signals import run_until_signal
from matchrun.cli.streams import emit, say
from matchrun.errors import InputError
from matchrun.gate.baseline import rules_of
from matchrun.matchers.replay import Replay
from matchrun.matchers.server import Recommend, serving
from matchrun.scoring.outcomes import judge_all
from matchrun.store.reader import read_snapshot

Replayed = Annotated[
    str | None, o.option("--snapshot", "Replay a snapshot, or a run by label.", o.TARGET, "FILE")
]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")]


def command(
    sample: o.Sample = False,
    repo: o.Repo = None,
    snapshot: Replayed = None,
    until: o.Until = None,
    helper: o.Helper = False,
    port: Port = 8000,
    target: o.TargetName = None,
    results: o.Results = None,
) -> None:
    """Serve the built-in matcher, or a replay of a run, on 127.0.0.1. Prints its URL."""
    settings = load_settings(locals())
    check_flags({"--sample": sample, "--repo": repo, "--snapshot": snapshot}, until, helper)
    recommend: Recommend
    if snapshot:
        run = read_snapshot(locate(snapshot, settings))
        outcomes = judge_all(run.cases, run.answers, rules_of(run.header.options))
        recommend = Replay(run, [outcome.answer for outcome in outcomes])
    elif sample or repo:
        recommend = built_in(repo, until, helper).matcher
    else:
        raise InputError("serve what? Pass --sample, --repo DIR or --snapshot FILE")
    run_until_signal(_serve(recommend, port))


async def _serve(recommend: Recommend, port: int) -> None:
    async with serving(recommend, port) as url:
        emit(f"{url}\n")
        say("serving; Ctrl-C stops it")
        await asyncio.Event().wait()
