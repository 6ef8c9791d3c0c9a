"""Carrying an earlier run's answers into this one. They must not vouch for a new deployment."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice

from msgspec import structs

from matchrun.answers import Answer
from matchrun.batch.workers import Job, OnAnswer, Workers
from matchrun.cases.case import Case
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.runs import Header
from matchrun.store.folder import TargetFolder
from matchrun.store.reader import read_answers
from matchrun.store.schema import Snapshot
from matchrun.store.writer import SnapshotWriter

MAX_AGE = timedelta(hours=1)
SPOT_CHECKS = 3
_RUNS_SEARCHED = 20

_Kept = dict[tuple[str, int], Answer]
"""By case id and repeat."""


def resumable_run(folder: TargetFolder, header: Header) -> Snapshot | None:
    """The run whose answers the run that `header` begins may use. Logs why there is none.

    It is the newest that holds an answer, and one of the same case file comes first.
    """
    if header.target.started:
        log.warning("starting afresh: the code may have changed, and a replay costs nothing")
        return None
    try:
        recent = islice(folder.snapshots(), _RUNS_SEARCHED)
        newest = None
        for run in (run for run in recent if run.complete or _holds_an_answer(run)):
            if run.header.has_the_case_file_of(header):
                newest = run
                break
            newest = newest or run
        obstacle = _obstacle(newest, header) if newest else "no earlier run holds an answer"
    except InputError as damage:
        obstacle = str(damage)
    if obstacle:
        log.warning(f"starting afresh: {obstacle}")
    return None if obstacle else newest


def _holds_an_answer(run: Snapshot) -> bool:
    return any(answer.error is None for _, _, answer in read_answers(run))


def _obstacle(run: Snapshot, header: Header) -> str | None:
    if run.closing and (run.complete or not run.closing.summary.get("error_cases")):
        return f"the newest run, {run.name}, lacks no answer"
    before, asked = _request_options(run.header), _request_options(header)
    if differing := [option for option in asked if asked[option] != before.get(option)]:
        return f"the newest run, {run.name}, had other options ({', '.join(differing)})"
    arrivals = [line.at for line, _, answer in read_answers(run) if answer.error is None]
    if all(abs(header.started_at - arrival) >= MAX_AGE for arrival in arrivals):
        return f"the last answer of {run.name} is over an hour old"
    return None


def _request_options(header: Header) -> dict[str, object]:
    scoring_only = {"confidence_threshold", "fail_on_false_positive"}
    options = {key: value for key, value in header.options.items() if key not in scoring_only}
    # A run that names no meta takes that of the run it resumes, so only a stated one can differ.
    stated = {"meta": header.meta} if header.meta else {}
    return header.target.model_dump() | options | {"filter": header.selection} | stated


async def carry_over(
    earlier: Snapshot, workers: Workers, writer: SnapshotWriter, store: OnAnswer
) -> None:
    """Ask a few of the earlier run's meetings again, and carry the rest if those still agree."""
    earlier = replace(earlier, path=earlier.path.absolute())  # The matcher may change folder.
    kept, held = _answers_that_may_stand(earlier, workers, writer)
    jobs = [
        job
        for job in workers.jobs(writer.cases, writer.header.options["repeat"])
        if all((case.case_id, job.repeat) in kept for case in job.meeting.wanted)
    ]
    checks = _spread([job for job in jobs if _has_results(job, kept)] or jobs)
    again: list[tuple[Case, int, Answer]] = []
    await workers.ask(checks, lambda *answered: again.append(answered))
    if not (doubt := _doubt(again, kept)):
        # Only now is it known that the earlier run's label and meta describe this deployment.
        own, theirs = writer.header, earlier.header
        inherited = {"label": own.label or theirs.label, "meta": theirs.meta}
        writer.start_over(own.model_copy(update=inherited))
    for answered in again:
        store(*answered)
    if doubt:
        log.warning(f"starting afresh: {doubt} since {earlier.name}")
        return

    log.warning(f"resuming {earlier.name}")
    due = {(case.case_id, job.repeat): case for job in jobs for case in job.meeting.wanted}
    for line, asked, answer in read_answers(earlier):
        case = due.get((asked.case_id, line.repeat))
        if case and not writer.answer(case, line.repeat):
            carried = structs.replace(answer, response=line.response, carried_from=line.at)
            store(case, line.repeat, carried)
    is_all_held = len(due) == held and all(answer.error is None for _, _, answer in again)
    if earlier.closing is None and is_all_held:
        writer.sync()
        earlier.path.unlink()  # This run now holds all that the unfinished one did.


def _answers_that_may_stand(
    earlier: Snapshot, workers: Workers, writer: SnapshotWriter
) -> tuple[_Kept, int]:
    """The recent ones to the same questions, and how many the earlier run holds in all."""
    meetings = (job.meeting for job in workers.jobs(writer.cases))
    wanted = {case.case_id: (case, meeting) for meeting in meetings for case in meeting.wanted}
    kept, held = {}, 0
    for line, asked, answer in read_answers(earlier):
        held += answer.error is None
        if answer.error is None and asked.case_id in wanted:
            case, meeting = wanted[asked.case_id]
            if (
                case.asks_the_same_as(asked)
                and case.application_id == asked.application_id
                and line.meeting == meeting.digest()
                and abs(writer.header.started_at - line.at) < MAX_AGE
                and workers.session.is_sound(case, answer)
            ):
                kept[case.case_id, line.repeat] = answer
    return kept, held


def _has_results(job: Job, kept: _Kept) -> bool:
    return any(kept[case.case_id, job.repeat].recommendations for case in job.meeting.wanted)


def _spread(jobs: Sequence[Job]) -> list[Job]:
    """The first, the middle and the last."""
    places = {round(step * (len(jobs) - 1) / (SPOT_CHECKS - 1)) for step in range(SPOT_CHECKS)}
    return [jobs[place] for place in sorted(places)] if jobs else []


def _doubt(again: Sequence[tuple[Case, int, Answer]], kept: _Kept) -> str | None:
    answered = {(case.case_id, repeat): a for case, repeat, a in again if a.error is None}
    if changed := sorted(
        key for key, answer in answered.items() if _scores(answer) != _scores(kept[key])
    ):
        return f"the answer to {changed[0][0]} has changed"
    return None if answered else "no answer could be confirmed as unchanged"


def _scores(answer: Answer) -> tuple[list[float | None], object]:
    """What must stay the same. Commits of equal confidence may swap places."""
    confidences = [r.confidence for r in answer.recommendations]
    commits = [(r.confidence, r.commit_hash) for r in answer.recommendations]
    return confidences, set(commits) if len(set(confidences)) > 1 else commits
