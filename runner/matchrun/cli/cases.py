"""`matchrun cases`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from matchrun.cases.case import Role
from matchrun.cases.reader import FORMAT_VERSION, MAX_CASES, read_cases
from matchrun.cases.schema import case_file_schema
from matchrun.cli import options as o
from matchrun.cli.runs import locate
from matchrun.cli.settings import load_settings
from matchrun.cli.streams import emit, emit_lines, say
from matchrun.commits.git import Repository
from matchrun.commits.history import read_log, with_changes
from matchrun.commits.lookup import people
from matchrun.curation.checking import advise_on_balance, check_against
from matchrun.curation.mining import Miner
from matchrun.curation.review import Candidate, save_label, unlabelled
from matchrun.errors import Exit, InputError
from matchrun.files import pretty_json, refuse_existing, write_new
from matchrun.reports.explanations import place
from matchrun.store.reader import read_snapshot
from matchrun.text import counted

command = typer.Typer(help="Grow the golden set and keep it true.", no_args_is_help=True)

Cases = Annotated[Path | None, o.option("--cases", "The golden cases.", metavar="FILE")]
_PROMPT = "  [e]xpected  [a]ccepted  [d]istractor  [s]kip  [q]uit: "
_ROLES = {"e": Role.EXPECTED, "a": Role.ACCEPTED, "d": Role.DISTRACTOR}
_SAME_KEYS_IN_KOREAN = str.maketrans("ㄷㅁㅇㄴㅂ", "eadsq")


@command.command()
def check(
    cases: Cases = None,
    repo: Annotated[Path | None, o.option("--repo", "Where the commits are.", None, "DIR")] = None,
) -> None:
    """Check a case file, and with --repo that each hash is one reachable commit."""
    path = load_settings(cases=cases).case_file()
    golden = read_cases(path)
    problems, advice = check_against(Repository(repo), golden) if repo else ([], [])
    emit_lines(f"problem: {line}" for line in problems)
    emit_lines(f"advice: {line}" for line in advice + advise_on_balance(golden))
    unchecked = "" if repo else " The hashes were not checked: that needs --repo."
    totals = f"{counted(len(golden), 'case')}, {counted(len(problems), 'problem')}"
    emit_lines([f"{path}: {totals}.{unchecked}"])
    raise typer.Exit(Exit.FAILED if problems else Exit.OK)


@command.command()
def mine(
    repo: Annotated[Path, o.option("--repo", "The history to draw on.", None, "DIR")],
    out: Annotated[Path, o.option("--out", "A new file.", None, "FILE")],
    until: Annotated[
        str | None, o.option("--until", "Work after this becomes no-match cases.", None, "REV")
    ] = None,
    limit: Annotated[
        int, typer.Option(min=1, max=MAX_CASES, metavar="N", help="The most cases, newest first.")
    ] = 200,
) -> None:
    """Draft cases from a git history."""
    refuse_existing(out)
    repository = Repository(repo)
    tip, last = repository.resolve("HEAD"), repository.resolve(until or "HEAD")
    history = read_log(repository, tip)
    if not any(commit.hash == last for commit in history):
        raise InputError(f"--until {until} is not in the history of HEAD")
    if repository.is_shallow:
        say(f"{repo} is a shallow clone, so the drafts cover only part of its history")
    indexed = {commit.hash for commit in (read_log(repository, last) if until else history)}
    miner = Miner(history, with_changes(repository, history), indexed, people(repository, tip))
    drafts = miner.cases(limit)
    if not drafts:
        raise InputError(f"{repo}: no commit has both a text change and a subject to draft from")
    description = f"Drafts mined from the history at {tip}, for a matcher that stops at {last}."
    cases = [case.to_json() for case in drafts]
    write_new(
        out, pretty_json({"version": FORMAT_VERSION, "description": description, "cases": cases})
    )
    no_match = sum(not case.should_match for case in drafts)
    emit_lines([f"{out}: {counted(len(drafts), 'draft')}, of which {no_match:,} no-match."])


@command.command()
def review(
    snapshot: o.StoredRun = None,
    cases: Cases = None,
    target: o.TargetName = None,
    results: o.Results = None,
) -> None:
    """Label the commits that a run recommended and that no label covers."""
    settings = load_settings(cases=cases, target=target, results=results)
    path = settings.case_file()
    candidates = list(unlabelled(read_snapshot(locate(snapshot, settings)), read_cases(path)))
    interactive = sys.stdin.isatty() and sys.stdout.isatty()
    saved = 0
    for number, candidate in enumerate(candidates, start=1):
        emit_lines(_describe(candidate, f"{number}/{len(candidates)}"))
        key = _read_key() if interactive else "s"
        if key == "q":
            break
        if key in _ROLES:
            save_label(path, candidate, _ROLES[key])
            saved += 1
    left = counted(len(candidates) - saved, "recommendation")
    emit_lines([f"{path}: {counted(saved, 'label')} saved, {left} unlabelled."])


@command.command()
def schema() -> None:
    """Print the JSON Schema of a case file, for editors."""
    emit(pretty_json(case_file_schema()))


def _describe(candidate: Candidate, progress: str) -> list[str]:
    case, rank, commit = candidate
    return [
        f"{progress} {case.case_id}: {case.application_title}",
        *(f"    {reason}" for reason in case.application_reasons),
        *(
            []
            if case.should_match
            else ["    (written as a no-match case; an expected commit makes it a match case)"]
        ),
        f"  {commit.short_hash}, {place(rank, commit)}: {commit.subject}",
    ]


def _read_key() -> str:
    emit(_PROMPT)
    key = ""
    while key not in (*_ROLES, "s", "q"):
        try:
            key = typer.getchar()[:1].translate(_SAME_KEYS_IN_KOREAN).lower()
        except EOFError:
            key = "q"
    emit(f"{_ROLES.get(key, 'skip' if key == 's' else 'quit')}\n\n")
    return key
