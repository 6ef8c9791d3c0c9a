"""`matchrun cassette`."""

from typing import Unpack

import typer

from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.settings import CaseFile, case_file, corpus_file, load_settings
from matchrun.cli.streams import choose_log, emit_lines, progress_bar
from matchrun.cli.targets import configured_matcher, run_with
from matchrun.options import Asking, OnCorpus, Starting
from matchrun.plumbing.options import only
from matchrun.plumbing.text import counted

command = typer.Typer(help="Look after Gemini's recorded answers.", no_args_is_help=True)


class Flags(Starting, OnCorpus, CaseFile, Asking):
    pass


@command.command()
@with_flags
def prune(
    target: o.Target = None,
    dry_run: o.DryRun = False,
    quiet: o.Quiet = False,
    **flags: Unpack[Flags],
) -> None:
    """Replay the corpus and every case, and remove the answers that were not needed."""
    from matchrun.api.cassette import PruneKeywords, prune_cassette

    choose_log(quiet=quiet)
    settings = load_settings({**flags, "target": target})
    service = configured_matcher(settings)
    given = case_file(settings), service, corpus_file(settings), settings["repo"]
    with progress_bar(wanted=not quiet, doing="Indexing") as on_progress:
        keywords = only(PruneKeywords, settings)
        work = prune_cassette(*given, dry_run=dry_run, on_progress=on_progress, **keywords)
        removed, kept = run_with(service, work)
    if dry_run:
        emit_lines(map(str, removed))
    if not quiet:
        verb, total = "Would remove" if dry_run else "Removed", len(removed) + kept
        number = counted(len(removed), "answer")
        emit_lines([f"{verb} {number} of {total:,} from {settings['cassette']}."])
