"""`matchrun run`."""

import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from matchrun.api.run import run
from matchrun.api.settings import RunSettings
from matchrun.cli import options as o
from matchrun.cli.options import GATES, OUTPUT, REQUESTS, SCORING, TARGET, option
from matchrun.cli.outputs import claim, deliver
from matchrun.cli.settings import load_settings
from matchrun.cli.signals import run_until_signal
from matchrun.cli.streams import choose_log, progress_bar
from matchrun.cli.targets import built_in_matcher, check_flags, configured_matcher
from matchrun.gate.bounds import Bounds
from matchrun.plumbing.errors import InputError, MatchrunError, NoVerdictError
from matchrun.plumbing.files import bundled
from matchrun.reports.files import ReportFiles

Url = Annotated[str | None, option("--url", "The base URL, or the full match URL.", TARGET, "URL")]
RepositoryIds = Annotated[
    list[int] | None, option("--repository-id", "Whose commits to search. Repeatable.", TARGET, "N")
]
PythonMatcher = Annotated[
    str | None, option("--matcher", "Ask a Python function.", TARGET, "MODULE:FUNCTION")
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
Against = Annotated[
    str | None, option("--against", "Diff against this run, not the previous.", SCORING, "RUN")
]
FailOnRegression = Annotated[
    bool, option("--fail-on-regression", "Exit 1 if the run is worse than the baseline.", GATES)
]
Label = Annotated[str | None, option("--label", "A name for this run.", OUTPUT, "TEXT")]
Meta = Annotated[
    list[str] | None, option("--meta", "Record what was tested. Repeatable.", OUTPUT, "KEY=VALUE")
]


def command(
    url: Url = None,
    repository_id: RepositoryIds = None,
    target: o.TargetName = None,
    matcher: PythonMatcher = None,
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
    against: Against = None,
    fail_on_regression: FailOnRegression = False,
    baseline: o.Baseline = None,
    max_drop: o.MaxDrop = None,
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
    meta: Meta = None,
    json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
    log_json: o.LogJson = False,
    fixture: o.Fixture = None,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
    html: o.Html = None,
    trec: o.Trec = None,
) -> None:
    """Send the cases to a matcher, store the answers, score them and diff them."""
    choose_log(verbose=verbose, as_json=log_json, quiet=quiet)
    settings = load_settings(
        url=url,
        repository_id=repository_id,
        target=target,
        matcher=matcher,
        results=results,
        cases=cases,
        top_k=top_k,
        confidence_threshold=confidence_threshold,
        fail_on_false_positive=fail_on_false_positive,
        repeat=repeat,
        baseline=baseline,
        max_drop=max_drop,
        min=minimums,
        max=maximums,
        protocol=protocol,
        meeting_id=meeting_id,
        concurrency=concurrency,
        timeout=timeout,
        retries=retries,
        backoff=backoff,
        rate=rate,
        deadline=deadline,
        ca_file=ca_file,
    )
    yours = {"--url, --matcher or --target": url or matcher or target}
    check_flags(yours | {"--repo": repo, "--sample": sample}, until, helper)
    if meeting_id and (sample or repo or settings.matcher):
        raise InputError("--meeting-id goes with a service that holds the meeting")
    if sample or repo:
        # What the settings say of the team's own matcher does not hold for the built-in one.
        bounds = Bounds.model_validate({"min": minimums or [], "max": maximums or []})
        own = {"target": None, "baseline": baseline, "min": bounds.min, "max": bounds.max}
        settings = settings.model_copy(update=own)
    files = ReportFiles(fixture, junit, markdown, html, trec)

    with redirect_stdout(sys.stderr):  # A Python matcher's prints must not spoil --json.
        asked = None if sample or repo else configured_matcher(settings, headers or [])
        case_file = bundled("sample/cases.json") if sample and not cases else settings.case_file()
        claim(files, case_file, settings.baseline, settings.ca_file, Path(against or "."))
        asked = asked or built_in_matcher(repo, until, helper)
        with progress_bar(wanted=not (quiet or verbose or log_json)) as on_progress:
            work = run(
                case_file,
                asked,
                target=settings.target,
                results=settings.results,
                tags=tags or (),
                case_ids=case_ids or (),
                label=label,
                meta=_read_meta(meta or []),
                against=against,
                resume=resume,
                baseline=settings.baseline,
                fail_on_regression=fail_on_regression,
                fail_on_failure=fail_on_failure,
                on_progress=on_progress,
                **{name: getattr(settings, name) for name in RunSettings.model_fields},
            )
            try:
                report = run_until_signal(work)
            except (MatchrunError, OSError):
                raise
            except Exception:
                trace = asked.redact(traceback.format_exc())
                raise NoVerdictError(f"crashed, so there is no verdict\n{trace}") from None
    deliver(report, files, json=json, quiet=quiet)


def _read_meta(flags: list[str]) -> dict[str, str]:
    meta: dict[str, str] = {}
    for key, equals, value in (flag.partition("=") for flag in flags):
        if not (key.strip() and equals):
            raise InputError("write --meta as KEY=VALUE")
        if meta.setdefault(key.strip(), value) != value:
            raise InputError(f"--meta gives {key.strip()} two values")
    return meta
