"""Set several runs beside a base."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from matchrun.analysis.compare import (
    Comparison,
    Row,
    corrected_p_values,
    labelled_by,
    on_common_ground,
)
from matchrun.api.inputs import Cases, cases_from, read_any_run, scoring_for
from matchrun.cases.case import Case
from matchrun.cases.selection import Selection
from matchrun.gate.bounds import Drops
from matchrun.options import Reading, Scoring
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import read
from matchrun.plumbing.text import counted, printable, some_of
from matchrun.runs import Run
from matchrun.scoring.diff import diff_of
from matchrun.scoring.outcomes import judge_all, on_another_scale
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
    reference = reference.filtered(Selection.of(chosen))
    options = scoring_for(reference, keywords)
    parts = [labelled_by(run, reference) for run in stored]
    rows = [
        Row(printable(str(name)), run, _why_no_verdict(part, options))
        for name, run, part in zip(names, stored, parts, strict=True)
    ]
    if rows[0].no_verdict:
        rows = [replace(row, no_verdict=row.no_verdict or "the base has none") for row in rows]
        return Comparison(rows, reference, options)

    judged = [number for number, row in enumerate(rows) if not row.no_verdict]
    common = on_common_ground([parts[number] for number in judged])
    if not any(case.is_gated for case in common[0].cases):
        raise InputError("the runs have no answered case in common outside quarantine")
    options["top_k"] = min(filter(None, (options["top_k"], *(part.top_k for part in common))))
    # The base is diffed against itself too, so that every figure comes about in one way.
    diffs = [diff_of(common[0], part, options, chosen["max_drop"]) for part in common]
    p_values = [{}, *corrected_p_values(diffs[1:])]
    for number, diff, corrected in zip(judged, diffs, p_values, strict=True):
        rows[number] = replace(rows[number], diff=diff, p_values=corrected)
    return Comparison(rows, reference, options)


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


def _why_no_verdict(part: Run, options: Scoring) -> str | None:
    outcomes = judge_all(part.cases, part.answers, options)
    if lost := [o.case.case_id for o in outcomes if o.error is not None and o.case.is_gated]:
        return f"no answer for {counted(len(lost), 'case')} ({some_of(lost, 5)})"
    threshold = options["confidence_threshold"]
    if on_another_scale(outcomes, options):
        return f"every confidence is between 0 and 1, but the threshold is {threshold:g}"
    # The reverse slip is open here, since a run may be scored by another run's threshold.
    if 0 < threshold < 1 and any((r.confidence or 0) > 1 for o in outcomes for r in o.top):
        return f"its confidences run past 1, but the threshold is {threshold:g}"
    return None
