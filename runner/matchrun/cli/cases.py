"""`matchrun cases`."""

import sys
from pathlib import Path
from typing import Annotated, Unpack

import typer

from matchrun.cases.reader import MAX_CASES, read_cases
from matchrun.cases.schema import case_file_schema
from matchrun.cases.selection import Selection
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.settings import CaseFile, case_file, load_settings, place_of
from matchrun.cli.streams import emit, emit_lines
from matchrun.curation.case_files import append_cases, write_cases
from matchrun.curation.checking import check_cases
from matchrun.curation.checkouts import open_checkouts, open_repository
from matchrun.curation.importing.importer import import_cases
from matchrun.curation.mining import mine_cases
from matchrun.curation.reviewing.pool import from_bm25, from_run, pool
from matchrun.curation.reviewing.review import listing, open_case_file, outcome, review_in_terminal
from matchrun.options import Filter, Place
from matchrun.plumbing import log
from matchrun.plumbing.errors import Exit, InputError
from matchrun.plumbing.files import pretty_json, refuse_existing
from matchrun.plumbing.text import counted
from matchrun.store.folder import locate
from matchrun.store.reader import read_run

command = typer.Typer(help="Grow the golden set and keep it true.", no_args_is_help=True)

Out = Annotated[Path, o.option("--out", "A new case file.", metavar="FILE")]
Repos = Annotated[
    list[str] | None,
    o.option("--repo", "Where the commits are; ID=DIR adds its id. Repeatable.", metavar="DIR"),
]
Branch = Annotated[
    str | None,
    o.option("--branch", "The branch that WhyLog indexes. Default: origin's.", metavar="NAME"),
]


@command.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="A CSV or .xlsx file, or a meeting analysis.")],
    out: Out,
    append: Annotated[bool, o.option("--append", "Add to --out if it exists.")] = False,
    repo: Repos = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Make cases from a spreadsheet, or drafts from a saved meeting analysis."""
    if out.exists() and not append:
        raise InputError(f"{out}: exists already; name a new file, or add to it with --append")
    cases, notices = import_cases(file, open_checkouts(repo or ()), encoding=encoding, sheet=sheet)
    new = append_cases(out, cases)
    for notice in notices:
        log.warning(f"{file}: {notice}")
    drafts = counted(sum(case.draft for case in new), "draft")
    known = f" {len(cases) - len(new):,} that it holds stay as they are." if new != cases else ""
    emit_lines([f"{out}: {counted(len(new), 'case')} imported, of which {drafts}.{known}"])


@command.command()
@with_flags
def check(repo: Repos = None, branch: Branch = None, **flags: Unpack[CaseFile]) -> None:
    """Check a case file, and with --repo that WhyLog can find each expected commit."""
    path = case_file(load_settings(flags))
    golden = read_cases(path)
    problems, advice = check_cases(golden, open_checkouts(repo or (), branch))
    emit_lines(f"problem: {line}" for line in problems)
    emit_lines(f"advice: {line}" for line in advice)
    unchecked = "" if repo else " The hashes were not checked: that needs --repo."
    totals = f"{counted(len(golden), 'case')}, {counted(len(problems), 'problem')}"
    emit_lines([f"{path}: {totals}.{unchecked}"])
    raise typer.Exit(Exit.FAILED if problems else Exit.OK)


@command.command()
def mine(
    repo: Annotated[str, o.option("--repo", "The history; ID=DIR adds its id.", None, "DIR")],
    out: Out,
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
    repository, its_id = open_repository(repo)
    cases, description = mine_cases(
        repository, until, limit, its_id if repository_id is None else repository_id
    )
    write_cases(out, cases, description)
    no_match = sum(not case.should_match for case in cases)
    emit_lines([f"{out}: {counted(len(cases), 'case')}, of which {no_match:,} no-match."])


class ReviewFlags(Place, CaseFile, Filter):
    pass


@command.command()
@with_flags
def review(
    runs: Annotated[
        list[str] | None,
        typer.Argument(help="The runs to pool. Default: the newest.", show_default=False),
    ] = None,
    repo: Repos = None,
    bm25: Annotated[bool, o.option("--bm25", "Also pool what BM25 finds in --repo.")] = False,
    branch: Branch = None,
    relabel: Annotated[bool, o.option("--relabel", "Also show labelled commits.")] = False,
    labelled_by: Annotated[
        str | None, o.option("--labelled-by", "Default: git's user.name.", metavar="NAME")
    ] = None,
    **flags: Unpack[ReviewFlags],
) -> None:
    """Label the commits that runs recommended, and turn drafts into cases."""
    settings = load_settings(flags)
    if bm25 and not repo:
        raise InputError("--bm25 goes with --repo")
    file = open_case_file(case_file(settings), labelled_by)
    chosen = Selection.of(flags).require(list(file.cases.values()))
    checkouts = open_checkouts(repo or (), branch)
    paths = [locate(run, place_of(settings)) for run in runs or (None,)]
    pooled = [from_run(read_run(path), chosen) for path in dict.fromkeys(paths)]
    pooled += [from_bm25(each, chosen, settings["top_k"]) for each in checkouts if bm25]
    cards, saved = pool(chosen, pooled, labelled=relabel), 0
    if cards and sys.stdin.isatty() and sys.stdout.isatty():
        saved = review_in_terminal(file, cards, checkouts)
    else:
        emit_lines(listing(file, cards))
    emit_lines([outcome(file, cards, saved)])


@command.command()
def schema() -> None:
    """Print the JSON Schema of a case file, for editors."""
    emit(pretty_json(case_file_schema()))
