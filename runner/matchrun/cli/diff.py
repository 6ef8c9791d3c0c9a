"""`matchrun diff`."""

from typing import Annotated

import typer

from matchrun.api.diff import diff
from matchrun.cli import options as o
from matchrun.cli.outputs import claim, deliver
from matchrun.cli.runs import locate, scoring_keywords
from matchrun.cli.settings import load_settings
from matchrun.reports.files import ReportFiles

Side = Annotated[
    str | None, typer.Argument(help="A run, a target or a saved response.", show_default=False)
]
FailOnRegression = Annotated[
    bool, o.option("--fail-on-regression", "Exit 1 if the new side is worse.", o.GATES)
]


def command(
    old: Side = None,
    new: Side = None,
    cases: o.Cases = None,
    top_k: o.TopK = None,
    confidence_threshold: o.Threshold = None,
    fail_on_false_positive: o.FailOnFalsePositive = None,
    tags: o.Tags = None,
    case_ids: o.CaseIds = None,
    fail_on_regression: FailOnRegression = False,
    max_drop: o.MaxDrop = None,
    target: o.TargetName = None,
    results: o.Results = None,
    json: o.Json = False,
    markdown: o.Markdown = None,
    html: o.Html = None,
) -> None:
    """Compare two runs or saved responses; by default the newest run and the previous one."""
    scoring = o.scoring_flags(cases, top_k, confidence_threshold, fail_on_false_positive)
    settings = load_settings(target=target, results=results, max_drop=max_drop, **scoring)
    paths = [locate(side, settings) for side in (old, new) if side]
    files = ReportFiles(markdown=markdown, html=html)
    claim(files, *paths, settings.cases)
    report = diff(
        old,
        new,
        target=settings.target_name,
        results=settings.results,
        tags=tags or (),
        case_ids=case_ids or (),
        fail_on_regression=fail_on_regression,
        max_drop=settings.max_drop,
        **scoring_keywords(paths, settings, **scoring),
    )
    deliver(report, files, json=json)
