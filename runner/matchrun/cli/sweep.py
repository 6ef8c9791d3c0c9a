"""`matchrun sweep`."""

from matchrun.cases.selection import Selection
from matchrun.cli import options as o
from matchrun.cli.runs import load_recording, locate, rules_for
from matchrun.cli.settings import load_settings
from matchrun.cli.streams import emit
from matchrun.errors import NoVerdictError
from matchrun.gate.assessment import Assessment
from matchrun.reports import json_report, sweep
from matchrun.scoring.sweep import Sweep
from matchrun.text import some_of


def command(
    snapshot: o.StoredRun = None,
    cases: o.Cases = None,
    top_k: o.TopK = None,
    fail_on_false_positive: o.FailOnFalsePositive = None,
    tags: o.Tags = None,
    case_ids: o.CaseIds = None,
    target: o.TargetName = None,
    results: o.Results = None,
    json: o.Json = False,
) -> None:
    """Show the metrics of a run or a saved response at each threshold and K, offline."""
    flags = dict(locals())
    settings = load_settings(flags)
    run = load_recording(locate(snapshot, settings), cases, settings)
    run.cases = Selection.of(tags, case_ids).require(run.cases)
    rules = rules_for(run, settings, flags)
    if unanswered := Assessment(run, rules).unanswered:
        raise NoVerdictError(
            f"{run.path} has no answer for {some_of(unanswered)}; sweep another run"
        )
    swept = Sweep(run, rules)
    emit(json_report.render(sweep.sweep_json(swept)) if json else sweep.render(swept, run.name))
