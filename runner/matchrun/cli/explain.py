"""`matchrun explain`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Unpack

import typer

from matchrun.analysis.explain.explanation import announcement, render
from matchrun.api.explain import explain
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.probe_settings import probe_settings
from matchrun.cli.settings import (
    ReadingFlags,
    load_settings,
    place_of,
    reading,
)
from matchrun.cli.signals import run_until_signal
from matchrun.cli.streams import emit, emit_json, say
from matchrun.cli.targets import configured_matcher
from matchrun.options import Asking, Connecting
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import only
from matchrun.store.folder import locate
from matchrun.store.reader import is_snapshot, read_snapshot

Repo = Annotated[
    Path | None, o.option("--repo", "Read commit messages there, and add BM25's rank.", None, "DIR")
]
Probe = Annotated[bool, o.option("--probe", "Ask the run's service too. It is paid for.", o.TARGET)]


class Flags(ReadingFlags, Connecting, Asking):
    pass


@with_flags
def command(
    run: o.StoredRun = None,
    repo: Repo = None,
    probe: Probe = False,
    json: o.Json = False,
    **flags: Unpack[Flags],
) -> None:
    """Say why each failing case of a run fails, and count the causes."""
    if not probe and flags.keys() & {"url", "matcher", "headers"}:
        raise InputError("--url, --matcher and --header go with --probe")
    settings = load_settings(only(ReadingFlags, flags))
    path = locate(run, place_of(settings))
    header = read_snapshot(path).header if probe and is_snapshot(path) else None

    with redirect_stdout(sys.stderr):  # A Python matcher's prints must not spoil --json.
        probing = probe_settings(header, flags) if header else settings
        is_configured = header and (probing["url"] or probing["matcher"])
        work = explain(
            path,
            repo=repo,
            probe=configured_matcher(probing) if is_configured else probe,
            on_probe=lambda cases, commits: say(announcement(header, cases, commits)),
            **reading([path], settings, flags),
            **only(Asking, probing),
        )
        explanation = run_until_signal(work)
    if json:
        emit_json(explanation.to_json())
    else:
        emit(render(explanation))
    raise typer.Exit(explanation.exit_code)
