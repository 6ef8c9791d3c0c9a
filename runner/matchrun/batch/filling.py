"""Filling a snapshot: every case ends with an answer or an error."""

from collections.abc import Callable, Sequence

from matchrun.answers import Answer
from matchrun.batch.resume import carry_over
from matchrun.batch.workers import Job, StopRunError, workers_for
from matchrun.cases.case import Case
from matchrun.matchers.base import Matcher
from matchrun.matchers.limits import Limits
from matchrun.store.folder import TargetFolder
from matchrun.store.snapshot import Entry
from matchrun.store.writer import SnapshotWriter

OnProgress = Callable[[int, int], None]
"""Gets how many answers have arrived, and how many are due."""


async def fill(
    writer: SnapshotWriter,
    matcher: Matcher,
    every_case: Sequence[Case],
    limits: Limits,
    folder: TargetFolder,
    resumed: Entry | None,
    on_progress: OnProgress | None,
) -> str | None:
    """Returns why the asking ended early, if it did."""
    options = writer.header.options

    def store(job: Job, case: Case, answer: Answer) -> None:
        writer.add(case, job.repeat, answer, job.meeting.digest())
        if on_progress:
            on_progress(*writer.progress)

    try:
        async with workers_for(
            matcher, every_case, options.top_k, limits, folder.scratch_file
        ) as workers:
            meetings = workers.meetings_of(writer.cases)
            if resumed:
                await carry_over(resumed, meetings, workers, writer, store)
            repeats = range(1, options.repeat + 1)
            jobs = (Job(meeting, repeat) for repeat in repeats for meeting in meetings)
            await workers.ask(
                (job for job in jobs if not writer.answer(job.meeting.wanted[0], job.repeat)), store
            )
    except StopRunError as error:
        unanswered = list(writer.unanswered())
        for case, repeat in unanswered:
            writer.add(case, repeat, Answer(error=str(error), attempts=0))
        return str(error) if unanswered else None
    return None
