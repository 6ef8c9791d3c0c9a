"""`matchrun sweep`."""

from matchrun.api.sweep import sweep
from matchrun.cli import options as o
from matchrun.cli.runs import locate, scoring_keywords
from matchrun.cli.settings import load_settings
from matchrun.cli.streams import emit, emit_json
from matchrun.reports.sweep import render, sweep_json


def command(
    run: o.StoredRun = None,
    cases: o.Cases = None,
    top_k: o.TopK = None,
    confidence_threshold: o.Threshold = None,
    fail_on_false_positive: o.FailOnFalsePositive = None,
    tags: o.Tags = None,
    case_ids: o.CaseIds = None,
    target: o.TargetName = None,
    results: o.Results = None,
    json: o.Json = False,
) -> None:
    """Show the metrics of a run or a saved response at each threshold and K, offline."""
    scoring = o.scoring_flags(cases, top_k, confidence_threshold, fail_on_false_positive)
    settings = load_settings(target=target, results=results, **scoring)
    path = locate(run, settings)
    keywords = scoring_keywords([path], settings, **scoring)
    swept = sweep(path, tags=tags or (), case_ids=case_ids or (), **keywords)
    if json:
        emit_json(sweep_json(swept))
    else:
        emit(render(swept))
