"""Asking a matcher about many meetings, a limited number at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from matchrun.answers import Answer
from matchrun.cases.case import Case
from matchrun.cases.meetings import Meeting, alone, meetings_of
from matchrun.matchers.base import Matcher, Session, Setup, query_of
from matchrun.matchers.failures import AskError, FatalError, TransientError
from matchrun.matchers.retrying import Attempts, Retrier
from matchrun.options import Asking
from matchrun.plumbing import log
from matchrun.plumbing.parallel import in_parallel
from matchrun.runs import Run

MEETINGS_UNTIL_DOWN = 3


class StopRunError(Exception):
    """No further case is worth asking. The text is safe to show."""


class Job(NamedTuple):
    """One asking of one meeting."""

    meeting: Meeting
    repeat: int = 1


OnAnswer = Callable[[Case, int, Answer], None]
"""Gets the repeat too."""


class Workers:
    def __init__(self, matcher: Matcher, setup: Setup, top_k: int) -> None:
        self.session, self._retrier = matcher.session(setup), setup.retrier
        self._every_case = setup.cases
        self._repository_ids, self._top_k = matcher.target.repository_ids, top_k
        self._gave_up_in_a_row: set[str] = set()

    def jobs(self, cases: Sequence[Case], repeats: int = 1) -> Iterator[Job]:
        """A group stays together wherever the matcher has meetings."""
        if self.session.has_meetings:
            meetings = meetings_of(cases, self._every_case)
        else:
            meetings = [alone(case) for case in cases]
        return (Job(meeting, repeat) for repeat in range(1, repeats + 1) for meeting in meetings)

    async def ask(self, jobs: Iterable[Job], on_answer: OnAnswer) -> None:
        """Calls `on_answer` with an answer or an error for each wanted case of each job."""
        work = partial(self._do, on_answer=on_answer)
        await in_parallel(jobs, work, self._retrier.limits["concurrency"])

    async def _do(self, job: Job, on_answer: OnAnswer) -> None:
        sent, wanted = job.meeting
        subject = sent[0].case_id if len(sent) == 1 else f"meeting {sent[0].meeting_group}"
        attempts = Attempts(self._retrier, subject)
        queries = [query_of(case, self._repository_ids, self._top_k) for case in sent]
        try:
            answers = await self.session.ask(queries, job.repeat, attempts)
            self._gave_up_in_a_row.clear()
        except FatalError:
            raise
        except AskError as error:
            answers = [Answer(error=self._retrier.safe_text(error))] * len(sent)
            # A case that never changes the exit code cannot end the run either.
            if isinstance(error, TransientError) and any(case.is_gated for case in wanted):
                self._gave_up_in_a_row.add(subject)
        by_id = {case.case_id: answer for case, answer in zip(sent, answers, strict=True)}
        count, crash, digest = max(attempts.count, 1), attempts.crash, job.meeting.digest()
        for case in wanted:
            answer = structs.replace(
                by_id[case.case_id], attempts=count, crash=crash, meeting=digest
            )
            on_answer(case, job.repeat, answer)
            _log_case(case, job.repeat, answer)
        if len(self._gave_up_in_a_row) >= MEETINGS_UNTIL_DOWN:
            raise FatalError(f"the service is down: {answers[0].error}")


def _log_case(case: Case, repeat: int, answer: Answer) -> None:
    log.debug(
        "case",
        case_id=case.case_id,
        repeat=repeat,
        attempts=answer.attempts,
        latency_ms=answer.latency_ms,
        commits=len(answer.recommendations),
        error=answer.error,
    )


@asynccontextmanager
async def workers_for(
    matcher: Matcher,
    every_case: Sequence[Case],
    top_k: int,
    limits: Asking,
    scratch_file: Path | None,
    accepted: Run | None = None,
    earlier: Run | None = None,
) -> AsyncIterator[Workers]:
    """Workers that have until the deadline. Raises `StopRunError` if the asking ends early."""
    retrier = Retrier(limits, matcher.redact)
    workers = Workers(matcher, Setup(retrier, every_case, scratch_file, accepted, earlier), top_k)
    async with ending(workers.session, retrier):
        await workers.session.open()
        yield workers


@asynccontextmanager
async def ending(session: Session, retrier: Retrier) -> AsyncIterator[None]:
    """Cleans up and closes `session`, whatever is done with it. Raises `StopRunError`."""
    deadline = retrier.limits["deadline"]
    try:
        async with asyncio.timeout(deadline):
            yield
            await session.clean_up()
    except FatalError as error:
        raise StopRunError(retrier.safe_text(error)) from None
    except TimeoutError:
        raise StopRunError(f"the deadline of {deadline:g} s passed") from None
    finally:
        await session.close()
