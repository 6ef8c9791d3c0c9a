"""Try a stored run at other thresholds and at smaller K."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from matchrun.api.evaluate import evaluate
from matchrun.api.inputs import Cases
from matchrun.plumbing.errors import NoVerdictError
from matchrun.plumbing.text import some_of
from matchrun.scoring.sweep import Sweep


def sweep(
    run: Path,
    cases: Cases | None = None,
    *,
    tags: Iterable[str] = (),
    case_ids: Iterable[str] = (),
    **settings: Any,
) -> Sweep:
    """Takes what `evaluate` takes. Raises `MatchrunError` for a run that has no verdict."""
    report = evaluate(run, cases, tags=tags, case_ids=case_ids, **settings)
    if report.unanswered:
        raise NoVerdictError(
            f"{run} has no answer for {some_of(report.unanswered)}; sweep another run"
        )
    if report.is_on_another_scale:
        raise NoVerdictError(f"{run} has confidences on a scale of 0 to 1; give a threshold on it")
    return Sweep(report.recording, report.options)
