"""`matchrun evaluate`."""

from typing import Annotated

import typer

from matchrun.cases.selection import Selection
from matchrun.cli import options as o
from matchrun.cli.outputs import Outputs
from matchrun.cli.runs import load_recording, locate, rules_for
from matchrun.cli.settings import load_settings
from matchrun.gate.assessment import Assessment
from matchrun.gate.gates import Demands
from matchrun.reports import json_report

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
    flags = dict(locals())
    settings = load_settings(flags)
    demands = Demands.parse(fail_on_failure, minimums, maximums)
    path = locate(response, settings)
    outputs = Outputs(json, quiet, fixture, junit, markdown, html, trec)
    outputs.refuse_to_overwrite(path, *settings.possible_case_files())
    recording = load_recording(path, cases, settings)
    recording.cases = Selection.of(tags, case_ids).require(recording.cases)
    assessment = Assessment(recording, rules_for(recording, settings, flags))
    assessment.gate = demands.check(assessment.outcomes)
    raise typer.Exit(outputs.deliver(assessment, json_report.scores))
