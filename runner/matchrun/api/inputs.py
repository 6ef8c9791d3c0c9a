"""Reading what the API's functions are given: cases, runs and users' text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from matchrun.cases.case import Case
from matchrun.cases.reader import clashes, read_cases
from matchrun.cases.selection import Selection, Split
from matchrun.options import Reading, Scoring
from matchrun.plumbing.errors import InputError, NoVerdictError
from matchrun.plumbing.options import checked, defaults, only, read
from matchrun.plumbing.redaction import without_url_secrets
from matchrun.plumbing.text import printable
from matchrun.runs import Run
from matchrun.scoring.outcomes import judge_all, why_no_choice
from matchrun.store.folder import RunName, locate
from matchrun.store.reader import is_snapshot, read_run
from matchrun.store.responses import read_saved_response

Cases = Iterable[Case] | str | Path
"""The cases themselves, or the path of their file."""


def cases_from(given: Cases) -> list[Case]:
    if isinstance(given, str | Path):
        return read_cases(given)
    cases = list(given)
    if not cases or not all(isinstance(case, Case) for case in cases):
        raise InputError("cases: give one matchrun.Case or more, or the path of a case file")
    if problems := list(clashes(cases)):
        raise InputError.listing("cases", problems)
    return cases


def read_any_run(path: Path, cases: Sequence[Case] | None, *, to_compare: bool = True) -> Run:
    """A snapshot has its own cases, unless `cases` are given. A saved response needs them."""
    if is_snapshot(path):
        run = read_run(path, cases or ())
        return run if cases is None else run.with_cases(cases)
    if cases is None:
        raise InputError(f"{path} is a saved response, so it needs cases to be scored by")
    return read_saved_response(path, cases, to_compare=to_compare)


def to_score(name: RunName | None, cases: Cases | None, chosen: Reading) -> Run:
    """The run that is named, or else the newest, for a command that compares it with no other."""
    labels = None if cases is None else cases_from(cases)
    return read_any_run(locate(name, chosen), labels, to_compare=False)


def to_choose_by(
    name: RunName | None, cases: Cases | None, keywords: Reading, apart: Sequence[str]
) -> tuple[Run, Scoring, Split]:
    """A run, cut to its answered cases that have none of the tags in `apart` or are named."""
    chosen = read(Reading, keywords)
    run = to_score(name, cases, chosen)
    selection, options = Selection.of(chosen), scoring_for(run, keywords)
    split = selection.split(run.filtered(selection).cases, apart).required()
    outcomes = judge_all(split.used, run.answers, options)
    answered = [outcome.case for outcome in outcomes if outcome.error is None]
    if why := why_no_choice(outcomes, options) or (not answered and "no case has a scored answer"):
        raise NoVerdictError(f"{run.path}: {why}")
    return replace(run, cases=answered), options, split


def storable(text: object) -> str:
    """A label, a reason or a value of meta, as it may be stored and shown."""
    return printable(without_url_secrets(str(text), even_mistyped=False))


def meta_from(given: Mapping[str, object] | None) -> dict[str, str]:
    return {storable(key): storable(value) for key, value in sorted((given or {}).items())}


def scoring_for(run: Run, given: Scoring) -> Scoring:
    """A snapshot is scored as its run was, but for the options that were given."""
    own = run.header.options if run.header else defaults(Scoring)
    options = only(Scoring, own) | checked(Scoring, only(Scoring, given))
    if run.top_k and options["top_k"] > run.top_k:
        raise InputError(f"top_k is {options['top_k']}, but {run.path} asked only for {run.top_k}")
    return options
