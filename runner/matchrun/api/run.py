"""Ask a matcher, store its answers, score them and hold them against the past."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Unpack

from matchrun.answers import Answer
from matchrun.api.inputs import Cases, cases_from, meta_from, read_any_run, storable
from matchrun.batch.resume import carry_over, resumable_run
from matchrun.batch.workers import StopRunError, Workers, workers_for
from matchrun.cases.case import Case
from matchrun.cases.meetings import meetings_of
from matchrun.cases.selection import Selection
from matchrun.corpus import read_corpus
from matchrun.gate.baseline import read_baseline
from matchrun.gate.bounds import Gating
from matchrun.gate.gates import against_baseline, apply_gates, diff_from
from matchrun.gate.verdict import Verdict
from matchrun.matchers.base import Matcher, OnProgress, Session
from matchrun.matchers.calls import CallThreads, MatchFunction
from matchrun.matchers.function import FunctionMatcher
from matchrun.options import Asking, Filter, OnCorpus, Place, Scoring, ThisRun
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import only, read
from matchrun.plumbing.version import __version__
from matchrun.reports.report import Report
from matchrun.runs import Header, Run, RunOptions, now
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import diff_of
from matchrun.scoring.outcomes import judge_all
from matchrun.store.folder import RunName, TargetFolder, locate
from matchrun.store.history import failing_since, previous_run
from matchrun.store.reader import is_snapshot
from matchrun.store.schema import Closing, Snapshot
from matchrun.store.writer import SnapshotWriter

MAX_ANSWERS = 2_000_000


class RunKeywords(Place, Filter, OnCorpus, ThisRun, Asking, Scoring, Gating):
    pass


async def run(
    cases: Cases,
    matcher: Matcher | MatchFunction,
    *,
    on_progress: OnProgress | None = None,
    **keywords: Unpack[RunKeywords],
) -> Report:
    """Send `cases` to `matcher`, store the answers under `results/target`, and report on them.

    `matcher` is a `WhyLog`, or a function from a `Query` to a list of `Recommendation`s.
    With `corpus`, a `WhyLog` searches that file's commits, which `load_corpus` has indexed.
    A `StartedWhyLog` is started, filled with them from the clones in `repo`, and ended.

    A red gate and a matcher that fails are in the report, and raise nothing. `MatchrunError` is
    raised for bad input, a locked target and a full disk. A run never changes a baseline.
    """
    chosen, matcher = read(RunKeywords, keywords), _as_matcher(matcher)
    corpus = read_corpus(Path(chosen["corpus"])) if chosen["corpus"] else None
    if corpus:
        from matchrun.api.loading import on_corpus

        matcher = on_corpus(matcher, corpus, chosen["repo"], chosen, on_progress)
    every_case, selection = cases_from(cases), Selection.of(chosen)
    selected = selection.require(every_case)
    if corpus and (chosen["min"] or chosen["fail_on_failure"]):
        # A baseline has the same misses, but these gates would blame the matcher for them.
        corpus.require_expected(selected, matcher.target.repository_ids)
    _refuse_what_cannot_be_asked(selected, every_case, matcher, chosen)
    target, baseline, against = chosen["target"], chosen["baseline"], chosen["against"]
    folder = TargetFolder(
        Path(chosen["results"]), matcher.target.name if target is None else target
    )
    baseline_file = Path(baseline) if baseline else None
    named = None if against is None else _named_run(against, folder, selected)
    header = Header(
        tool_version=__version__,
        started_at=now(),
        target=matcher.target.model_copy(update={"name": folder.name}),
        options=RunOptions(
            **only(Scoring, chosen),
            repeat=chosen["repeat"],
            protocol=matcher.protocol,
            meeting_id=matcher.meeting_id,
            corpus=matcher.corpus,
            headers_digest=matcher.routing_digest(),
        ),
        label=storable(chosen["label"]) if chosen["label"] else None,
        meta=meta_from(chosen["meta"]),
        case_file=_file_name(cases),
        corpus_file=_file_name(chosen["corpus"]),
        selection=selection,
        case_count=len(selected),
    )
    with folder.locked():
        # Read before any call is paid for, since a damaged baseline is refused.
        accepted = read_baseline(baseline_file or folder.baseline_file)
        resumed = resumable_run(folder, header) if chosen["resume"] else None
        side = accepted.side if accepted else None
        earlier = named or previous_run(folder, header, selected)
        asking = workers_for(
            matcher, every_case, chosen["top_k"], chosen, folder.scratch_file, side, earlier
        )
        with SnapshotWriter(folder.next_run_file(), header, selected) as writer:
            log.info("run started", run=writer.path.stem, target=folder.name, cases=len(selected))
            stopped = await _fill(writer, asking, resumed, on_progress)
            snapshot, options = writer.run(), only(Scoring, chosen)
            outcomes = judge_all(snapshot.cases, snapshot.answers, options)
            since = diff_from(accepted, snapshot, chosen["max_drop"])
            broken = since.gated_ids(Kind.REGRESSED) if since else []
            is_gated = chosen["fail_on_regression"]
            check = against_baseline(accepted, snapshot, since) if is_gated else None
            report = Report(
                command="run",
                run=snapshot,
                options=options,
                outcomes=outcomes,
                diff=diff_of(earlier, snapshot, options, chosen["max_drop"]) if earlier else None,
                baseline_diff=since,
                gate=apply_gates(snapshot, outcomes, check, chosen),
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


def run_sync(
    cases: Cases,
    matcher: Matcher | MatchFunction,
    *,
    on_progress: OnProgress | None = None,
    **keywords: Unpack[RunKeywords],
) -> Report:
    """`run`, for a script that has no event loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        raise InputError("an event loop is running here, so use `await matchrun.run(...)`")
    with asyncio.Runner() as runner:
        runner.get_loop().set_default_executor(CallThreads())
        return runner.run(run(cases, matcher, on_progress=on_progress, **keywords))


def _as_matcher(given: Matcher | MatchFunction) -> Matcher:
    if isinstance(given, Matcher):
        return given
    if not callable(given):
        raise InputError(
            "matcher: give a matchrun.WhyLog, or a function that takes a matchrun.Query"
        )
    return FunctionMatcher(given)


def _refuse_what_cannot_be_asked(
    selected: Sequence[Case], every_case: Sequence[Case], matcher: Matcher, chosen: RunKeywords
) -> None:
    if (due := len(selected) * chosen["repeat"]) > MAX_ANSWERS:
        raise InputError(
            f"cases times repeat is {due:,}, over the limit of {MAX_ANSWERS:,} answers"
        )
    sent = [case for meeting in meetings_of(selected, every_case) for case in meeting.sent]
    matcher.check(sent, chosen["top_k"])


def _file_name(given: object) -> str | None:
    return storable(os.path.relpath(given)) if isinstance(given, str | Path) else None


def _named_run(name: RunName, folder: TargetFolder, cases: Sequence[Case]) -> Run:
    """Found before this run is stored, or a target's name would mean this very run."""
    path = locate(name, Place(results=folder.path.parent, target=folder.name))
    return read_any_run(path, None if is_snapshot(path) else cases)


def _closing(report: Report) -> Closing:
    return Closing(
        finished_at=now(),
        complete=not report.run.filters and report.verdict is not Verdict.NO_VERDICT,
        summary=report.summary.to_json() | report.effort._asdict(),
        divisors={key: ratio.whole for key, ratio in report.summary.ratios.items()},
        verdict=report.verdict.value,
        failing_since=dict(report.failing_since),
    )


async def _fill(
    writer: SnapshotWriter,
    asking: AbstractAsyncContextManager[Workers],
    resumed: Snapshot | None,
    on_progress: OnProgress | None,
) -> str | None:
    """Returns why the asking ended early, if it did."""
    options = writer.header.options
    in_doubt: Session | None = None

    def store(case: Case, repeat: int, answer: Answer) -> None:
        writer.add(case, repeat, answer)
        if on_progress:
            on_progress(*writer.progress)

    try:
        async with asking as workers:
            in_doubt = workers.session if options["corpus"] else None
            if resumed:
                await carry_over(resumed, workers, writer, store)
            jobs = workers.jobs(writer.cases, options["repeat"])
            due = (job for job in jobs if not writer.answer(job.meeting.wanted[0], job.repeat))
            await workers.ask(due, store)
            await workers.session.vouch(writer.run())
            in_doubt = None
    except StopRunError as error:
        # Answers from what may be part of a corpus would be judged, and could be accepted.
        if in_doubt and any(case.is_gated for case, _ in writer.unanswered()):
            writer.drop_unless(in_doubt.is_sound)
        elif in_doubt:  # Even sound ones would make a verdict.
            writer.start_over(writer.header)
        unanswered = list(writer.unanswered())
        for case, repeat in unanswered:
            writer.add(case, repeat, Answer(error=str(error), attempts=0))
        return str(error) if unanswered else None
    return None
