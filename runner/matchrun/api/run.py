"""Ask a matcher, store its answers, score them and hold them against the past."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from matchrun import __version__
from matchrun.api.inputs import Cases, cases_from, meta_from, read_recording, storable
from matchrun.api.settings import RunSettings
from matchrun.batch.filling import OnProgress, fill
from matchrun.batch.resume import resumable_run
from matchrun.cases.case import Case
from matchrun.cases.meetings import meetings_of
from matchrun.cases.selection import Selection
from matchrun.gate.baseline import read_baseline
from matchrun.gate.gates import against_baseline, apply_gates
from matchrun.gate.verdict import Verdict
from matchrun.matchers.base import Matcher, MatchFunction
from matchrun.matchers.function import FunctionMatcher
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.reports.report import Report
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import diff_of
from matchrun.scoring.outcomes import judge_all
from matchrun.store.folder import RunName, TargetFolder, locate
from matchrun.store.history import failing_since, previous_run
from matchrun.store.reader import is_snapshot
from matchrun.store.recording import Recording
from matchrun.store.schema import Closing, Header, RunOptions, now
from matchrun.store.writer import SnapshotWriter

MAX_ANSWERS = 2_000_000


async def run(
    cases: Cases,
    matcher: Matcher | MatchFunction,
    *,
    target: str | None = None,
    results: str | Path = "results",
    tags: Iterable[str] = (),
    case_ids: Iterable[str] = (),
    label: str | None = None,
    meta: Mapping[str, object] | None = None,
    against: RunName | None = None,
    resume: bool = False,
    baseline: str | Path | None = None,
    fail_on_regression: bool = False,
    fail_on_failure: bool = False,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> Report:
    """Send `cases` to `matcher`, store the answers under `results/target`, and report on them.

    `matcher` is a `WhyLog`, or a function from a `Query` to a list of `Recommendation`s.
    `settings` are `top_k`, `confidence_threshold`, `fail_on_false_positive`, `repeat`, `min`,
    `max`, `max_drop`, `concurrency`, `timeout`, `retries`, `backoff`, `rate` and `deadline`.

    A red gate and a matcher that fails are in the report, and raise nothing. `MatchrunError` is
    raised for bad input, a locked target and a full disk. A run never changes a baseline.
    """
    chosen, matcher = RunSettings.read(settings), _as_matcher(matcher)
    every_case, selection = cases_from(cases), Selection.of(tags, case_ids)
    selected = selection.require(every_case)
    _refuse_what_cannot_be_asked(selected, every_case, matcher, chosen)
    folder = TargetFolder(Path(results), matcher.target.name if target is None else target)
    baseline_file = Path(baseline) if baseline else None
    named = None if against is None else _named_run(against, folder, selected)
    header = Header(
        tool_version=__version__,
        started_at=now(),
        target=matcher.target.model_copy(update={"name": folder.name}),
        options=RunOptions.of(
            chosen,
            protocol=matcher.protocol,
            meeting_id=matcher.meeting_id,
            headers_digest=matcher.routing_digest(),
        ),
        label=storable(label) if label else None,
        meta=meta_from(meta),
        case_file=_case_file(cases),
        selection=selection,
        case_count=len(selected),
    )
    with folder.locked():
        # Read before any call is paid for, since a damaged baseline is refused.
        accepted = read_baseline(baseline_file or folder.baseline_file)
        resumed = resumable_run(folder, header) if resume else None
        with SnapshotWriter(folder.next_run_file(), header, selected) as writer:
            log.info("run started", run=writer.path.stem, target=folder.name, cases=len(selected))
            stopped = await fill(writer, matcher, every_case, chosen, folder, resumed, on_progress)
            snapshot, options = writer.snapshot(), header.options
            outcomes = judge_all(snapshot.cases, snapshot.answers, options)
            earlier = named or previous_run(folder, snapshot)
            check = against_baseline(accepted, snapshot, chosen.max_drop)
            broken = check.diff.gated_ids(Kind.REGRESSED) if check.diff else []
            asked_for = check if fail_on_regression else None
            report = Report(
                command="run",
                recording=snapshot,
                options=options,
                outcomes=outcomes,
                diff=diff_of(earlier, snapshot, options, chosen.max_drop) if earlier else None,
                baseline_diff=check.diff,
                gate=apply_gates(outcomes, asked_for, chosen, fail_on_failure=fail_on_failure),
                failing_since=failing_since(folder, snapshot, broken),
                stopped=stopped,
                baseline_file=baseline_file,
            )
            writer.finish(_closing(report))
    log.info(
        "run finished",
        run=writer.path.stem,
        verdict=report.verdict.value,
        **report.summary.to_json(),
    )
    return report


def _as_matcher(given: Matcher | MatchFunction) -> Matcher:
    if isinstance(given, Matcher):
        return given
    if not callable(given):
        raise InputError(
            "matcher: give a matchrun.WhyLog, or a function that takes a matchrun.Query"
        )
    return FunctionMatcher(given)


def _refuse_what_cannot_be_asked(
    selected: Sequence[Case], every_case: Sequence[Case], matcher: Matcher, chosen: RunSettings
) -> None:
    if (due := len(selected) * chosen.repeat) > MAX_ANSWERS:
        raise InputError(
            f"cases times repeat is {due:,}, over the limit of {MAX_ANSWERS:,} answers"
        )
    sent = [case for meeting in meetings_of(selected, every_case) for case in meeting.sent]
    matcher.check(sent, chosen.top_k)


def _case_file(cases: Cases) -> str | None:
    return storable(os.path.relpath(cases)) if isinstance(cases, str | Path) else None


def _named_run(name: RunName, folder: TargetFolder, cases: Sequence[Case]) -> Recording:
    """Found before this run is stored, or a target's name would mean this very run."""
    path = locate(name, folder.path.parent, folder.name)
    return read_recording(path, None if is_snapshot(path) else cases)


def _closing(report: Report) -> Closing:
    return Closing(
        finished_at=now(),
        complete=not report.recording.filters and report.verdict is not Verdict.NO_VERDICT,
        summary=report.summary.to_json() | report.effort._asdict(),
        divisors={key: ratio.whole for key, ratio in report.summary.ratios.items()},
        verdict=report.verdict.value,
        failing_since=dict(report.failing_since),
    )
