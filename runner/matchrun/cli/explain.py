"""`matchrun explain`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from matchrun.api.explain import explain
from matchrun.cli import options as o
from matchrun.cli.options import REQUESTS, option
from matchrun.cli.probe_settings import probe_settings
from matchrun.cli.run import Backoff, CaFile, Concurrency, Deadline, Headers, Rate, Retries, Timeout
from matchrun.cli.runs import locate, scoring_keywords
from matchrun.cli.settings import load_settings
from matchrun.cli.signals import run_until_signal
from matchrun.cli.streams import emit, emit_json, say
from matchrun.cli.targets import configured_matcher
from matchrun.matchers.limits import Limits
from matchrun.plumbing.errors import InputError
from matchrun.reports import explain_text
from matchrun.store.reader import is_snapshot, read_entry

Repo = Annotated[
    Path | None, option("--repo", "Read commit messages there, and add BM25's rank.", None, "DIR")
]
Probe = Annotated[bool, option("--probe", "Ask the run's service too. It is paid for.", REQUESTS)]
Url = Annotated[
    str | None, option("--url", "The run's URL, if no setting has it.", REQUESTS, "URL")
]
PythonMatcher = Annotated[
    str | None,
    option("--matcher", "The run's function, if no setting has it.", REQUESTS, "MODULE:FUNCTION"),
]


def command(
    run: o.StoredRun = None,
    case_ids: o.CaseIds = None,
    tags: o.Tags = None,
    repo: Repo = None,
    cases: o.Cases = None,
    top_k: o.TopK = None,
    confidence_threshold: o.Threshold = None,
    fail_on_false_positive: o.FailOnFalsePositive = None,
    probe: Probe = False,
    url: Url = None,
    matcher: PythonMatcher = None,
    headers: Headers = None,
    ca_file: CaFile = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    retries: Retries = None,
    backoff: Backoff = None,
    rate: Rate = None,
    deadline: Deadline = None,
    target: o.TargetName = None,
    results: o.Results = None,
    json: o.Json = False,
) -> None:
    """Say why each failing case of a run fails, and count the causes."""
    if not probe and (url or matcher or headers):
        raise InputError("--url, --matcher and --header go with --probe")
    scoring = o.scoring_flags(cases, top_k, confidence_threshold, fail_on_false_positive)
    settings = load_settings(target=target, results=results, **scoring)
    path = locate(run, settings)
    header = read_entry(path).header if probe and is_snapshot(path) else None

    with redirect_stdout(sys.stderr):  # A Python matcher's prints must not spoil --json.
        asked, limits = None, settings
        if header:
            limits = probe_settings(
                header,
                target,
                url=url,
                matcher=matcher,
                ca_file=ca_file,
                concurrency=concurrency,
                timeout=timeout,
                retries=retries,
                backoff=backoff,
                rate=rate,
                deadline=deadline,
            )
            if limits.url or limits.matcher:
                asked = configured_matcher(limits, headers or [])
        work = explain(
            path,
            results=settings.results,
            tags=tags or (),
            case_ids=case_ids or (),
            repo=repo,
            probe=asked or probe,
            on_probe=lambda cases, commits: say(explain_text.announcement(header, cases, commits)),
            **scoring_keywords([path], settings, **scoring),
            **{name: getattr(limits, name) for name in Limits.model_fields},
        )
        explanation = run_until_signal(work)
    if json:
        emit_json(explanation.to_json())
    else:
        emit(explain_text.render(explanation))
    raise typer.Exit(explanation.exit_code)
