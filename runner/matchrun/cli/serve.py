"""`matchrun serve`."""

import asyncio
from typing import Annotated, Unpack

import typer

from matchrun.api.serve import built_in_backend, replay_backend
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.settings import load_settings, place_of
from matchrun.cli.signals import run_until_signal
from matchrun.cli.streams import emit, say
from matchrun.cli.targets import check_flags
from matchrun.matchers.whylog.server import Backend, serving
from matchrun.options import Place
from matchrun.plumbing.errors import InputError
from matchrun.store.folder import locate

Replayed = Annotated[
    str | None, o.option("--snapshot", "Replay a snapshot, or a run by label.", o.TARGET, "FILE")
]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")]


@with_flags
def command(
    sample: o.Sample = False,
    repo: o.Repo = None,
    snapshot: Replayed = None,
    until: o.Until = None,
    helper: o.Helper = False,
    port: Port = 8000,
    **flags: Unpack[Place],
) -> None:
    """Serve the built-in matcher, or a replay of a run, on 127.0.0.1. Prints its URL."""
    settings = load_settings(flags)
    check_flags({"--sample": sample, "--repo": repo, "--snapshot": snapshot}, until, helper)
    if snapshot:
        backend = replay_backend(locate(snapshot, place_of(settings)))
    elif sample or repo:
        backend = built_in_backend(repo, until, helper)
    else:
        raise InputError("serve what? Pass --sample, --repo DIR or --snapshot FILE")
    run_until_signal(_serve(backend, port))


async def _serve(backend: Backend, port: int) -> None:
    async with serving(backend, port) as url:
        emit(f"{url}\n")
        say("serving; Ctrl-C stops it")
        await asyncio.Event().wait()
