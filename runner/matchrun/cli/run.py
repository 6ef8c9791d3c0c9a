"""`matchrun run`."""

from pathlib import Path
from typing import Annotated

import typer

from matchrun.cases.selection import Selection
from matchrun.cli import options as o
from matchrun.cli import targets
from matchrun.cli.builtin import built_in, check_flags
from matchrun.cli.options import GATES, OUTPUT, SCORING, TARGET, option
from matchrun.cli.outputs import Outputs
from matchrun.cli.running import Run
from matchrun.cli.settings import load_settings
from matchrun.errors import InputError
from matchrun.files import bundled
from matchrun.gate.gates import Demands
from matchrun.reports import json_report

REQUESTS = "Requests"

Url = Annotated[str | None, option("--url", "The base URL, or the full match URL.", TARGET, "URL")]
RepositoryIds = Annotated[
    list[int] | None, option("--repository-id", "Whose commits to search. Repeatable.", TARGET, "N")
]
Protocol = Annotated[
    str | None, option("--protocol", "auto (the default), meeting or inline.", REQUESTS, "NAME")
]
MeetingId = Annotated[
    str | None,
    option("--meeting-id", "Match a meeting that exists; write nothing.", REQUESTS, "ID"),
]
Concurrency = Annotated[
    int | None, option("--concurrency", "Requests at a time. Default: 8.", REQUESTS, "N")
]
Timeout = Annotated[
    float | None, option("--timeout", "Per attempt. Default: 60.", REQUESTS, "SECONDS")
]
Retries = Annotated[int | None, option("--retries", "Per case. Default: 8.", REQUESTS, "N")]
Backoff = Annotated[
    float | None, option("--backoff", "The first wait. Default: 0.5.", REQUESTS, "SECONDS")
]
Rate = Annotated[float | None, option("--rate", "The most requests per second.", REQUESTS, "N")]
Deadline = Annotated[float | None, option("--deadline", "For all the asking.", REQUESTS, "SECONDS")]
Headers = Annotated[
    list[str] | None, option("--header", "Never stored or shown.", REQUESTS, "'NAME: VALUE'")
]
CaFile = Annotated[Path | None, option("--ca-file", "The CAs to trust, as PEM.", REQUESTS, "FILE")]
Resume = Annotated[bool, option("--resume", "Ask only what the newest run lacks.", REQUESTS)]
Repeat = Annotated[
    int | None, option("--repeat", "Ask each case N times; the worst counts.", SCORING, "N")
]
FailOnRegression = Annotated[
    bool, option("--fail-on-regression", "Exit 1 if a case of the baseline fails.", GATES)
]
Label = Annotated[str | None, option("--label", "A name for this run.", OUTPUT, "TEXT")]


def command(
    context: typer.Context,
    url: Url = None,
    repository_id: RepositoryIds = None,
    target: o.TargetName = None,
    repo: o.Repo = None,
    sample: o.Sample = False,
    until: o.Until = None,
    helper: o.Helper = False,
    results: o.Results = None,
    cases: o.Cases = None,
    top_k: o.TopK = None,
    confidence_threshold: o.Threshold = None,
    fail_on_false_positive: o.FailOnFalsePositive = None,
    tags: o.Tags = None,
    case_ids: o.CaseIds = None,
    repeat: Repeat = None,
    fail_on_regression: FailOnRegression = False,
    baseline: o.Baseline = None,
    fail_on_failure: o.FailOnFailure = False,
    minimums: o.Minimums = None,
    maximums: o.Maximums = None,
    protocol: Protocol = None,
    meeting_id: MeetingId = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    retries: Retries = None,
    backoff: Backoff = None,
    rate: Rate = None,
    deadline: Deadline = None,
    headers: Headers = None,
    ca_file: CaFile = None,
    resume: Resume = False,
    label: Label = None,
    json: o.Json = False,
    quiet: o.Quiet = False,
    fixture: o.Fixture = None,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
    html: o.Html = None,
    trec: o.Trec = None,
) -> None:
    """Send the cases to a service, store the answers, score them and diff them."""
    settings = load_settings(locals())
    if context.args:
        raise InputError("run takes only flags; put quotes round a value that holds a space")
    choices = {"--url or --target": url or target, "--repo": repo, "--sample": sample}
    check_flags(choices, until, helper)
    demands = Demands.parse(fail_on_failure, minimums, maximums)
    service: targets.Local | targets.Remote
    if sample or repo:
        case_file = (cases or bundled("sample/cases.json")) if sample else settings.case_file()
        service = targets.local(built_in(repo, until, helper), case_file)
        # What the settings say of the team's own service does not hold for this one.
        own = {"protocol": protocol or "auto", "meeting_id": meeting_id, "baseline": baseline}
        settings = settings.model_copy(update=own)
    else:
        service = targets.remote(settings, headers or [])
    outputs = Outputs(json, quiet, fixture, junit, markdown, html, trec)
    outputs.refuse_to_overwrite(service.case_file, settings.baseline)
    selection = Selection.of(tags, case_ids)
    run = Run(settings, service, selection, demands, fail_on_regression, label, resume, quiet)
    raise typer.Exit(outputs.deliver(run.carry_out(), json_report.run))
