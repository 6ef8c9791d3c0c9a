"""Score answers that are already on disk."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from matchrun.api.inputs import Cases, cases_from, read_recording
from matchrun.api.settings import ScoreSettings
from matchrun.cases.selection import Selection
from matchrun.gate.gates import apply_gates
from matchrun.reports.report import Report
from matchrun.scoring.outcomes import judge_all
from matchrun.store.folder import RunName, locate


def evaluate(
    response: RunName | None = None,
    cases: Cases | None = None,
    *,
    target: str | None = None,
    results: str | Path = "results",
    tags: Iterable[str] = (),
    case_ids: Iterable[str] = (),
    fail_on_failure: bool = False,
    **settings: Any,
) -> Report:
    """Score a saved response by `cases`, or a stored run, which is by default the newest.

    A run is scored by its own cases and options, but for those that are given. `settings` are
    `top_k`, `confidence_threshold`, `fail_on_false_positive`, `min` and `max`.
    Raises `MatchrunError` for input that cannot be read, and for an unfinished run.
    """
    chosen, path = ScoreSettings.read(settings), locate(response, Path(results), target)
    recording = read_recording(path, None if cases is None else cases_from(cases))
    recording = recording.filtered(Selection.of(tags, case_ids))
    options = chosen.options_for(recording)
    outcomes = judge_all(recording.cases, recording.answers, options)
    gate = apply_gates(outcomes, None, chosen, fail_on_failure=fail_on_failure)
    return Report(
        command="evaluate", recording=recording, options=options, outcomes=outcomes, gate=gate
    )
