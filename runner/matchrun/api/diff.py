"""Compare two stored runs or saved responses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from matchrun.api.inputs import Cases, cases_from, read_any_run, scoring_for
from matchrun.cases.case import Case
from matchrun.cases.selection import Selection
from matchrun.gate.bounds import Bounds, Drops
from matchrun.gate.gates import against_a_run, apply_gates
from matchrun.gate.verdict import Verdict
from matchrun.options import Reading
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError, NoVerdictError
from matchrun.plumbing.options import read
from matchrun.plumbing.text import some_of
from matchrun.reports.report import Report
from matchrun.runs import Run
from matchrun.scoring.diff import diff_of
from matchrun.scoring.outcomes import judge_all
from matchrun.store.folder import RunName, TargetFolder, locate, target_folder
from matchrun.store.history import best_to_compare_with
from matchrun.store.reader import is_snapshot, read_run
from matchrun.store.schema import Snapshot


class DiffKeywords(Reading, Bounds, Drops):
    pass


def diff(
    old: RunName | None = None,
    new: RunName | None = None,
    cases: Cases | None = None,
    *,
    fail_on_regression: bool = False,
    **keywords: Unpack[DiffKeywords],
) -> Report:
    """Report on `new` against `old`; by default on a target's newest run against its previous one.

    Both are scored by `cases`, or else by the newer snapshot's own.
    Raises `MatchrunError` for input that cannot be read, and where the two runs are not clear.
    """
    chosen = read(DiffKeywords, keywords)
    selection = Selection.of(chosen)
    if (old is None) != (new is None):
        raise InputError("diff takes two runs, the old one first, or none")
    guessed = None
    if old is None:
        folder = target_folder(chosen)
        guessed = _default_runs(folder, selection, gated=fail_on_regression)
        old, new = guessed[0].path, guessed[1].path
    paths = [locate(name, chosen) for name in (old, new)]
    before, after = _sides(paths, None if cases is None else cases_from(cases))
    after = after.filtered(selection)
    compared = diff_of(before, after, scoring_for(after, keywords), chosen["max_drop"])
    outcomes = judge_all(after.cases, after.answers, compared.options)
    check = against_a_run(compared) if fail_on_regression else None
    report = Report(
        command="diff",
        run=after,
        options=compared.options,
        outcomes=outcomes,
        diff=compared,
        gate=apply_gates(after, outcomes, check, chosen),
    )
    if fail_on_regression and report.verdict is Verdict.PASS:
        if guessed:
            _refuse_a_trial(*guessed, folder)
        elif Path(str(new)) != after.path:
            _refuse_an_unseen_filter(after, selection)
    return report


def _default_runs(
    folder: TargetFolder, selection: Selection, *, gated: bool
) -> tuple[Snapshot, Snapshot]:
    """The newest complete run, or a newer one with this very filter, and the run before it."""
    entries, passed_over = folder.snapshots(), list[Snapshot]()
    for new in entries:
        if new.complete or (selection and new.closing and new.header.selection == selection):
            break
        passed_over.append(new)
    old = next(best_to_compare_with(new.header, entries), None)
    if old is None or not old.complete:
        raise InputError(f"{folder.path} holds fewer than two complete runs; name two to compare")
    if gated and (gaps := [run.name for run in passed_over if not run.header.selection]):
        raise NoVerdictError(f"the newer run {gaps[0]} lacks answers, so older ones prove nothing")
    if gated and passed_over:
        raise InputError(
            f"the newer run {passed_over[0].name} is filtered, so it is not clear which run to "
            "judge; give the same filter, or name two runs"
        )
    if passed_over:
        log.warning(
            f"newer, but filtered or lacking answers: {some_of(e.name for e in passed_over)}"
        )
    return old, new


def _refuse_a_trial(old: Snapshot, new: Snapshot, folder: TargetFolder) -> None:
    """A trial can hide the regression of the run before it, so a person must say what to judge."""
    may_hide_a_run = not old.header.is_like(new.header) and len(folder.run_names()) > 2
    if may_hide_a_run or old.header.gate_options != new.header.gate_options:
        raise InputError(
            f"no earlier run has the URL, options and case file of {new.name}; "
            "name two runs to compare"
        )


def _refuse_an_unseen_filter(new: Run, selection: Selection) -> None:
    """Whoever names a label or a target may not know that its newest run asked only a few cases."""
    if new.header and new.header.selection and not selection:
        raise InputError(
            f"the run {new.name} is filtered; give the same filter, or name another run"
        )


def _sides(paths: Sequence[Path], cases: Sequence[Case] | None) -> tuple[Run, Run]:
    """A saved response has no cases of its own, so it borrows the other side's."""
    old, new = paths
    before = read_run(old, cases or ()) if is_snapshot(old) else None
    if cases is None and before:
        after = read_run(new, before.cases) if is_snapshot(new) else read_any_run(new, before.cases)
    else:
        after = read_any_run(new, cases)
    return before or read_any_run(old, after.cases), after
