"""`matchrun cases`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Unpack

import typer

from matchrun.api.cases import (
    BackendKeywords,
    ExportKeywords,
    Taking,
    cards_for,
    export_cases,
    import_backend,
    import_cases,
)
from matchrun.cases.reader import MAX_CASES, read_cases
from matchrun.cases.schema import case_file_schema
from matchrun.cases.selection import Selection
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.settings import CaseFile, case_file, load_settings, place_of
from matchrun.cli.signals import run_until_signal
from matchrun.cli.streams import emit, emit_lines, progress_bar
from matchrun.commits.clones import Clone, open_clones
from matchrun.corpus import read_corpus
from matchrun.curation.case_files import write_cases
from matchrun.curation.checking import check_cases
from matchrun.curation.mining import mine_cases
from matchrun.curation.reviewing.review import listing, outcome, review_in_terminal
from matchrun.curation.reviewing.session import Session
from matchrun.options import Asking, Filter, OnCorpus, Place
from matchrun.plumbing.errors import Exit, InputError
from matchrun.plumbing.files import pretty_json, refuse_existing
from matchrun.plumbing.options import only
from matchrun.plumbing.text import counted

command = typer.Typer(help="Grow the golden set and keep it true.", no_args_is_help=True)

TOKEN = "MATCHRUN_BACKEND_TOKEN"
BACK_END = "WhyLog's back end"

Runs = Annotated[
    list[str] | None,
    typer.Argument(help="The runs to pool. Default: the newest.", show_default=False),
]
Repos = Annotated[
    list[str] | None,
    o.option("--repo", "Where the commits are; ID=DIR adds its id. Repeatable.", metavar="DIR"),
]
Branch = Annotated[
    str | None,
    o.option("--branch", "The branch that WhyLog indexes. Default: origin's.", metavar="NAME"),
]


@command.command("import")
@with_flags
def import_(
    out: Annotated[Path, o.option("--out", "The case file.", metavar="FILE")],
    file: Annotated[
        Path | None,
        typer.Argument(help="A CSV or .xlsx file, a meeting analysis or a case file."),
    ] = None,
    append: Annotated[bool, o.option("--append", "Add FILE to --out if that exists.")] = False,
    repo: Repos = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    backend: Annotated[
        str | None, o.option("--backend", f"In place of FILE. Set {TOKEN}.", BACK_END, "URL")
    ] = None,
    team: Annotated[int | None, o.option("--team", "The team's id there.", BACK_END, "N")] = None,
    ca_file: Annotated[
        Path | None, o.option("--ca-file", "The CAs to trust, as PEM.", BACK_END, "FILE")
    ] = None,
    **flags: Unpack[BackendKeywords],
) -> None:
    """Add the cases of a file, or a team's decisions in WhyLog's back end, to a case file."""
    if file and not (backend or team is not None or ca_file or only(Asking, flags)):
        imported = import_cases(
            file,
            out,
            append=append,
            repo=_places(repo),
            encoding=encoding,
            sheet=sheet,
            **only(Taking, flags),
        )
    elif backend and team is not None and not (file or repo or encoding or sheet):
        if not (token := os.environ.get(TOKEN, "").strip()):
            raise InputError(f"set {TOKEN} to the access token that the back end's login gives")
        with progress_bar(wanted=True) as on_progress:
            imported = run_until_signal(
                import_backend(
                    backend,
                    team,
                    out,
                    token=token,
                    ca_file=ca_file,
                    on_progress=on_progress,
                    **flags,
                )
            )
    else:
        raise InputError("give either a file, or --backend URL --team N, each with its own flags")
    emit(f"{imported}\n")
    # The back end is read again and again, and a reviewer may overrule a link for good.
    raise typer.Exit(Exit.FAILED if file and imported.differences else Exit.OK)


class ChoosingFlags(Place, CaseFile, Filter):
    pass


@command.command()
@with_flags
def export(
    out: Annotated[Path, o.option("--out", "A new CSV file.", metavar="FILE")],
    runs: Runs = None,
    unlabelled: Annotated[
        bool, o.option("--unlabelled", "Add the runs' unlabelled commits. RUNS imply it.")
    ] = False,
    **flags: Unpack[ChoosingFlags],
) -> None:
    """Write the cases as a sheet, which can be labelled and imported again."""
    settings = load_settings(flags)
    keywords: ExportKeywords = {**place_of(settings), **only(Filter, flags)}
    cases, candidates = export_cases(
        case_file(settings), out, unlabelled=unlabelled, runs=runs or (), **keywords
    )
    to_label = f", and {counted(candidates, 'commit')} to label" if unlabelled or runs else ""
    emit_lines([f"{out}: {counted(cases, 'case')}{to_label}."])


class CheckFlags(CaseFile, OnCorpus):
    pass


@command.command()
@with_flags
def check(branch: Branch = None, target: o.Target = None, **flags: Unpack[CheckFlags]) -> None:
    """Check a case file, and with --repo or --corpus that WhyLog can find each expected commit."""
    settings = load_settings({**flags, "target": target})
    path, clones = case_file(settings), open_clones(settings["repo"], branch)
    corpus = read_corpus(Path(settings["corpus"])) if settings["corpus"] else None
    golden = read_cases(path)
    problems, advice = check_cases(golden, clones, corpus, settings["repository_id"])
    emit_lines(f"problem: {line}" for line in problems)
    emit_lines(f"advice: {line}" for line in advice)
    unchecked = "" if clones or corpus else " The hashes were not checked: that needs --repo."
    totals = f"{counted(len(golden), 'case')}, {counted(len(problems), 'problem')}"
    emit_lines([f"{path}: {totals}.{unchecked}"])
    raise typer.Exit(Exit.FAILED if problems else Exit.OK)


@command.command()
def mine(
    out: Annotated[Path, o.option("--out", "A new case file.", metavar="FILE")],
    repo: Annotated[
        str | None, o.option("--repo", "The history; ID=DIR adds its id.", None, "DIR")
    ] = None,
    repository_id: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="WhyLog's id of that repository.")
    ] = None,
    until: Annotated[
        str | None, o.option("--until", "Work after this becomes no-match cases.", None, "REV")
    ] = None,
    limit: Annotated[
        int, typer.Option(min=1, max=MAX_CASES, metavar="N", help="The most cases, newest first.")
    ] = 200,
) -> None:
    """Make cases out of the changes in a git history."""
    refuse_existing(out)
    if len(places := _places(repo)) != 1:
        raise InputError("name the one history to mine with --repo DIR")
    clone = Clone(places[0])
    its_id = clone.repository_id if repository_id is None else repository_id
    cases, description = mine_cases(clone, until, limit, its_id)
    write_cases(out, cases, description)
    no_match = sum(not case.should_match for case in cases)
    emit_lines([f"{out}: {counted(len(cases), 'case')}, of which {no_match:,} no-match."])


@command.command()
@with_flags
def review(
    runs: Runs = None,
    repo: Repos = None,
    bm25: Annotated[bool, o.option("--bm25", "Also pool what BM25 finds in --repo.")] = False,
    branch: Branch = None,
    relabel: Annotated[bool, o.option("--relabel", "Also show labelled commits.")] = False,
    against: Annotated[
        str | None,
        o.option(
            "--against", "Only what came into lists that are worse than in it.", metavar="OLD"
        ),
    ] = None,
    labelled_by: Annotated[
        str | None, o.option("--labelled-by", "Default: git's user.name.", metavar="NAME")
    ] = None,
    **flags: Unpack[ChoosingFlags],
) -> None:
    """Label the commits that runs recommended, and turn drafts into cases."""
    settings = load_settings({**flags, "repo": repo})
    if bm25 and not settings["repo"]:
        raise InputError("--bm25 goes with --repo")
    path, clones = case_file(settings), open_clones(settings["repo"], branch)
    chosen = Selection.of(flags).require(read_cases(path))
    cards = cards_for(
        chosen,
        runs or (),
        place_of(settings),
        searched=clones if bm25 else (),
        top_k=settings["top_k"],
        labelled=relabel,
        against=against,
        max_drop=settings["max_drop"],
    )
    session = Session(path, chosen, cards, clones, labelled_by)
    if cards and sys.stdin.isatty() and sys.stdout.isatty():
        review_in_terminal(session)
    else:
        emit_lines(listing(session))
    emit_lines([outcome(session, cards)])


@command.command()
def schema() -> None:
    """Print the JSON Schema of a case file, for editors."""
    emit(pretty_json(case_file_schema()))


def _places(flag: list[str] | str | None) -> list[str]:
    return list(load_settings({"repo": flag})["repo"])
