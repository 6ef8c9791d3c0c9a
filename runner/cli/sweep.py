"""`matchrun sweep`."""

from runner.cli import options as o
from runner.cli.runs import load_recording, locate, rules_for
from runner.cli.settings import load_settings
from runner.cli.streams import emit
from runner.errors import NoVerdictError
from runner.golden.selection import Selection
from runner.reports import json_report, sweep
from runner.scoring.sweep import Sweep
from runner.text import some_of
from runner.verdict.assessment import Assessment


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
