"""`matchrun prune`."""

from typing import Annotated

import typer

from matchrun.cli import options as o
from matchrun.cli.runs import stored_runs
from matchrun.cli.settings import load_settings
from matchrun.cli.streams import emit
from matchrun.plumbing.text import counted
from matchrun.store.history import prunable

Keep = Annotated[int, typer.Option(min=0, metavar="N", help="How many of the newest runs stay.")]
DryRun = Annotated[bool, o.option("--dry-run", "List what would go, and remove nothing.")]


def command(
    keep: Keep,
    dry_run: DryRun = False,
    target: o.TargetName = None,
    results: o.Results = None,
    quiet: o.Quiet = False,
) -> None:
    """Remove old runs, but never the newest complete one, nor an accepted or labelled one."""
    folder = stored_runs(load_settings(target=target, results=results))
    with folder.locked():
        total = len(folder.run_names())
        doomed = prunable(folder, keep)
        for run in doomed:
            if dry_run:
                emit(f"{run.name}\n")
            else:
                run.path.unlink()
    if not quiet:
        verb = "Would remove" if dry_run else "Removed"
        emit(f"{verb} {counted(len(doomed), 'run')} of {total:,} from {folder.name}.\n")
