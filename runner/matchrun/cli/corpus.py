"""`matchrun corpus`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

from matchrun.api.corpus import add_to_corpus
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.settings import corpus_file, load_settings
from matchrun.cli.streams import choose_log, confirmed, emit_lines, progress_bar
from matchrun.cli.targets import configured_matcher, run_with
from matchrun.commits.clones import Clone
from matchrun.options import Asking, Connecting, OnCorpus, Place
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import only
from matchrun.plumbing.text import counted

if TYPE_CHECKING:
    from matchrun.api.loading import Load

command = typer.Typer(help="Keep a fixed list of commits in a service.", no_args_is_help=True)

RepositoryId = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="WhyLog's id of that repository.")
]
Until = Annotated[str | None, o.option("--until", "The newest commit. Default: HEAD.", None, "REV")]
Recheck = Annotated[bool, o.option("--recheck", "Ask the service about every commit.")]


@command.command()
@with_flags
def add(
    repository_id: RepositoryId = None,
    until: Until = None,
    target: o.Target = None,
    **flags: Unpack[OnCorpus],
) -> None:
    """Write or extend a corpus with the commits of a history. It holds hashes, and no code."""
    settings = load_settings({**flags, "target": target, "repository_id": repository_id})
    path, places = corpus_file(settings), list(settings["repo"])
    ids = [Clone(place).repository_id for place in places]
    if ids == [None] and len(settings["repository_id"]) == 1:
        ids = [*settings["repository_id"]]
    elif len(places) > 1 and (repository_id is not None or until):
        raise InputError("--repository-id and --until go with one clone; name it with --repo DIR")
    elif places and repository_id is not None and ids != [repository_id]:
        raise InputError(f"{places[0]} has another id than --repository-id {repository_id}")
    numbered = [(place, n) for place, n in zip(places, ids, strict=True) if n is not None]
    if not places or len(numbered) < len(places):
        raise InputError("name each clone and WhyLog's id of it, as --repo N=DIR")
    for place, number in numbered:
        added = add_to_corpus(path, place, number, until=until)
        emit_lines([f"{path}: {counted(added, 'commit')} added for repository {number}."])


class LoadFlags(OnCorpus, Connecting, Place, Asking):
    pass


@command.command()
@with_flags
def load(
    recheck: Recheck = False,
    yes: o.Yes = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
    log_json: o.LogJson = False,
    **flags: Unpack[LoadFlags],
) -> None:
    """Index what a service lacks of a corpus. It is paid for, and resumes where it stopped."""
    from matchrun.api.loading import LoadKeywords, load_corpus

    choose_log(verbose=verbose, as_json=log_json, quiet=quiet)
    settings = load_settings(flags)
    path = corpus_file(settings)
    if settings["url"] is None:
        raise InputError("no service to load: pass --url, or a --target that has a url")
    service, keywords = configured_matcher(settings), only(LoadKeywords, settings)
    given = path, settings["repo"], service
    plan = run_with(service, load_corpus(*given, recheck=recheck, dry_run=True, **keywords))
    if plan.sent or plan.rechecked:
        emit_lines(_costs(plan, service.target.description) if not (quiet and yes) else ())
        if not (yes or confirmed("nothing was sent")):
            raise InputError("nothing was sent")
    with progress_bar(wanted=not (quiet or verbose or log_json), doing="Indexing") as on_progress:
        work = load_corpus(
            *given,
            recheck=recheck,
            baseline=settings["baseline"],
            on_progress=on_progress,
            **keywords,
        )
        done = run_with(service, work)
    emit_lines(() if quiet else _outcome(done, path))


def _costs(plan: "Load", service: str) -> Iterator[str]:
    if plan.sent:
        yield (
            f"{counted(plan.sent, 'commit')} to index at {service}: {2 * plan.sent:,} paid calls, "
            "a summary and an embedding for each. Nothing can be deleted from its index."
        )
    if plan.rechecked:
        yield (
            f"{counted(plan.rechecked, 'commit')} loaded earlier may have been lost since. "
            "Each that is lost costs 2 paid calls."
        )
    yield "Asking which it holds costs a few embeddings, or up to one a commit if it holds some."


def _outcome(done: "Load", path: Path) -> Iterator[str]:
    yield from (f"refused: {commit}: {why}" for commit, why in done.refused.items())
    held, refused = done.commits - len(done.refused), len(done.refused)
    yield f"{path}: {counted(held, 'commit')} loaded, {refused:,} refused; {done.sent:,} sent now."
    if done.is_reworded:
        yield "Commits may have other summaries now. Run, accept, and commit the corpus file."
