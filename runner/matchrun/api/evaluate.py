"""Score answers that are already on disk."""

from typing import Unpack

from matchrun.api.inputs import Cases, scoring_for, to_score
from matchrun.cases.selection import Selection
from matchrun.gate.bounds import Bounds
from matchrun.gate.gates import apply_gates
from matchrun.options import Reading
from matchrun.plumbing.options import read
from matchrun.reports.report import Report
from matchrun.scoring.outcomes import judge_all
from matchrun.store.folder import RunName


class EvaluateKeywords(Reading, Bounds):
    pass


def evaluate(
    response: RunName | None = None,
    cases: Cases | None = None,
    **keywords: Unpack[EvaluateKeywords],
) -> Report:
    """Score a saved response by `cases`, or a stored run, which is by default the newest.

    A run is scored by its own cases and options, but for those that are given.
    Raises `MatchrunError` for input that cannot be read, and for an unfinished run.
    """
    chosen = read(EvaluateKeywords, keywords)
    run = to_score(response, cases, chosen).filtered(Selection.of(chosen))
    options = scoring_for(run, keywords)
    outcomes = judge_all(run.cases, run.answers, options)
    gate = apply_gates(run, outcomes, None, chosen)
    return Report(command="evaluate", run=run, options=options, outcomes=outcomes, gate=gate)
