"""`matchrun prune`."""

from typing import Annotated, Unpack

import typer

from matchrun.api.prune import prune
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.settings import load_settings, place_of
from matchrun.cli.streams import emit_lines
from matchrun.options import Place
from matchrun.plumbing.text import counted

Keep = Annotated[int, typer.Option(min=0, metavar="N", help="How many of the newest runs stay.")]


@with_flags
def command(
    keep: Keep,
    dry_run: o.DryRun = False,
    quiet: o.Quiet = False,
    **flags: Unpack[Place],
) -> None:
    """Remove old runs, but never the newest complete one, nor an accepted or labelled one."""
    target, removed, kept = prune(keep, dry_run=dry_run, **place_of(load_settings(flags)))
    if dry_run:
        emit_lines(removed)
    if not quiet:
        verb, total = "Would remove" if dry_run else "Removed", len(removed) + kept
        emit_lines([f"{verb} {counted(len(removed), 'run')} of {total:,} from {target}."])
