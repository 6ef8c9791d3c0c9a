"""`matchrun evaluate`."""

from typing import Annotated

from matchrun.api.evaluate import evaluate
from matchrun.cli import options as o
from matchrun.cli.outputs import claim, deliver
from matchrun.cli.runs import locate, scoring_keywords
from matchrun.cli.settings import load_settings
from matchrun.reports.files import ReportFiles

Response = Annotated[
    str, o.option("--response", "A saved response, a snapshot or a run's label.", metavar="FILE")
]


def command(
    response: Response,
    cases: o.Cases = None,
    top_k: o.TopK = None,
    confidence_threshold: o.Threshold = None,
    fail_on_false_positive: o.FailOnFalsePositive = None,
    tags: o.Tags = None,
    case_ids: o.CaseIds = None,
    fail_on_failure: o.FailOnFailure = False,
    minimums: o.Minimums = None,
    maximums: o.Maximums = None,
    target: o.TargetName = None,
    results: o.Results = None,
    json: o.Json = False,
    quiet: o.Quiet = False,
    fixture: o.Fixture = None,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
    html: o.Html = None,
    trec: o.Trec = None,
) -> None:
    """Score a saved response or a snapshot, offline."""
    scoring = o.scoring_flags(cases, top_k, confidence_threshold, fail_on_false_positive)
    settings = load_settings(target=target, results=results, min=minimums, max=maximums, **scoring)
    path, files = locate(response, settings), ReportFiles(fixture, junit, markdown, html, trec)
    claim(files, path, settings.cases)
    report = evaluate(
        path,
        tags=tags or (),
        case_ids=case_ids or (),
        fail_on_failure=fail_on_failure,
        min=settings.min,
        max=settings.max,
        **scoring_keywords([path], settings, **scoring),
    )
    deliver(report, files, json=json, quiet=quiet)
