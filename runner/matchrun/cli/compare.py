"""`matchrun compare`."""

from typing import Annotated

import typer

from matchrun.api.compare import compare
from matchrun.cli import options as o
from matchrun.cli.outputs import claim
from matchrun.cli.runs import locate, scoring_keywords
from matchrun.cli.settings import load_settings
from matchrun.cli.streams import emit, emit_json
from matchrun.reports import compare_formats
from matchrun.reports.files import ReportFiles
from matchrun.store.reader import is_snapshot

Base = Annotated[str, typer.Argument(help="A run, a target or a saved response.")]
Runs = Annotated[list[str], typer.Argument(help="Those to set beside it.")]


def command(
    base: Base,
    runs: Runs,
    cases: o.Cases = None,
    top_k: o.TopK = None,
    confidence_threshold: o.Threshold = None,
    fail_on_false_positive: o.FailOnFalsePositive = None,
    tags: o.Tags = None,
    case_ids: o.CaseIds = None,
    max_drop: o.MaxDrop = None,
    target: o.TargetName = None,
    results: o.Results = None,
    json: o.Json = False,
    markdown: o.Markdown = None,
    html: o.Html = None,
) -> None:
    """Set runs beside a base, in one table of runs by metrics."""
    scoring = o.scoring_flags(cases, top_k, confidence_threshold, fail_on_false_positive)
    settings = load_settings(target=target, results=results, max_drop=max_drop, **scoring)
    paths = [locate(name, settings) for name in (base, *runs)]
    claim(ReportFiles(markdown=markdown, html=html), *paths, settings.cases)
    comparison = compare(
        base,
        *runs,
        target=settings.target_name,
        results=settings.results,
        tags=tags or (),
        case_ids=case_ids or (),
        max_drop=settings.max_drop,
        # The last snapshot gives the cases and options, wherever it stands.
        **scoring_keywords(sorted(paths, key=is_snapshot), settings, **scoring),
    )
    if json:
        emit_json(comparison.to_json())
    else:
        emit(compare_formats.terminal(comparison))
    comparison.write(markdown=markdown, html=html)
    raise typer.Exit(comparison.exit_code)
