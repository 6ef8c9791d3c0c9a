"""Try a stored run at other thresholds and at smaller K."""

from typing import Unpack

from matchrun.api.evaluate import evaluate
from matchrun.api.inputs import Cases
from matchrun.options import (
    Reading,
)
from matchrun.plumbing.errors import NoVerdictError
from matchrun.plumbing.options import checked
from matchrun.plumbing.text import some_of
from matchrun.scoring.sweep import Sweep
from matchrun.store.folder import RunName


def sweep(
    run: RunName | None = None, cases: Cases | None = None, **keywords: Unpack[Reading]
) -> Sweep:
    """Score `run`, by default the newest finished one, at each threshold and K.

    Raises `MatchrunError` for input that cannot be read, and for a run that has no verdict.
    """
    report = evaluate(run, cases, **checked(Reading, keywords))
    if report.unanswered:
        raise NoVerdictError(
            f"{report.run.path} has no answer for {some_of(report.unanswered)}; sweep another run"
        )
    if report.is_on_another_scale:
        raise NoVerdictError(
            f"{report.run.path} has confidences on a scale of 0 to 1; give a threshold on it"
        )
    return Sweep(report.run, report.options)
