"""Set several runs beside a base."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Unpack

from matchrun.analysis.compare.comparison import Comparison
from matchrun.analysis.compare.rows import rows_of
from matchrun.api.inputs import Cases, cases_from, read_any_run, scoring_for
from matchrun.cases.case import Case
from matchrun.cases.selection import Selection
from matchrun.gate.bounds import Drops
from matchrun.options import Reading
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import read
from matchrun.plumbing.text import printable
from matchrun.runs import Run
from matchrun.store.folder import RunName, locate
from matchrun.store.reader import is_snapshot, read_run


class CompareKeywords(Reading, Drops):
    pass


def compare(
    base: RunName,
    *runs: RunName | Iterable[RunName],
    cases: Cases | None = None,
    **keywords: Unpack[CompareKeywords],
) -> Comparison:
    """Diff each of `runs` against `base`, over the cases that all of them asked and answered.

    Each is a path, a timestamp, a label or a target, given singly or in a list. All are scored by
    `cases`, or else by the last snapshot's own, and by its options.

    The choice is by F1, without the cases tagged `holdout` or `mined` unless they are named.
    A run without a verdict gets a row with no figures.
    Raises `MatchrunError` for input that cannot be read, and where the runs share no case.
    """
    chosen, names = read(CompareKeywords, keywords), [base]
    for given in runs:
        names += [given] if isinstance(given, str | Path) else given
    if len(names) < 2:
        raise InputError("compare takes a base and at least one more run")
    paths = [locate(name, chosen) for name in names]
    stored, reference = _read(paths, None if cases is None else cases_from(cases))
    selection = Selection.of(chosen)
    reference = reference.filtered(selection)
    options = scoring_for(reference, keywords)
    named = [(printable(str(name)), run) for name, run in zip(names, stored, strict=True)]
    rows = rows_of(named, reference, selection, options, chosen["max_drop"])
    return Comparison(rows, reference, rows[0].diff.options if rows[0].diff else options)


def _read(paths: Sequence[Path], cases: Sequence[Case] | None) -> tuple[list[Run], Run]:
    """Each run as it was recorded, and the one whose labels and options score them all."""
    snapshots: dict[Path, Run] = {}
    last: Run | None = None
    for path in filter(is_snapshot, paths):
        last = snapshots[path] = read_run(path, last.cases if last else cases or ())
    if last and cases is not None:
        last = last.with_cases(cases)
    labels = last.cases if last else cases
    stored = [snapshots.get(path) or read_any_run(path, labels) for path in paths]
    return stored, last or stored[-1]
