"""Asking every open question, a limited number at a time."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Protocol

from matchrun.answers import Answer
from matchrun.cases.case import Case
from matchrun.errors import MatchrunError
from matchrun.matchers.whylog.client import MatchService, StopRunError
from matchrun.matchers.whylog.requests import Application
from matchrun.store.schema import Options
from matchrun.store.writer import Arrival, Question, SnapshotWriter

CASES_UNTIL_DOWN = 3


class Watcher(Protocol):
    def answered(self) -> None: ...
    def left_filled(self, meeting_ids: Sequence[str]) -> None: ...


def application_of(case: Case) -> Application:
    title, reasons, timeline, *_ = case.question()
    return Application(
        application_id=case.application_id,
        application_title=title,
        application_reasons=list(reasons),
        timeline=list(timeline),
    )


class Batch:
    def __init__(self, service: MatchService, writer: SnapshotWriter, watcher: Watcher) -> None:
        self._service, self._writer, self._watcher = service, writer, watcher
        self._gave_up_in_a_row: set[str] = set()

    async def run(self, options: Options, concurrency: int, deadline: float | None) -> str | None:
        """Give every question an answer or an error. Returns why the run ended early, if it did."""
        try:
            async with asyncio.timeout(deadline):
                await self._ask_all(options, concurrency)
                await self._service.clean_up()
        except StopRunError as error:
            return self._abandon(str(error))
        except TimeoutError:
            return self._abandon(f"the deadline of {deadline:g} s passed")
        finally:
            if left := await self._service.close():
                self._watcher.left_filled(left)
        return None

    async def _ask_all(self, options: Options, concurrency: int) -> None:
        await self._service.choose_protocol(options.protocol, options.meeting_id)
        questions = iter(self._writer.unanswered())
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(concurrency):
                    workers.create_task(self._work(questions))
        except* (StopRunError, MatchrunError) as errors:
            raise errors.exceptions[0] from None

    async def _work(self, questions: Iterator[Question]) -> None:
        for question in questions:
            case = question.case
            reply = await self._service.ask(application_of(case), question.repeat, case.case_id)
            self._writer.add(question, Arrival(reply.answer, reply.response, reply.application))
            self._watcher.answered()
            if reply.answer.error is None:
                self._gave_up_in_a_row.clear()
            # A quarantined case never changes the exit code, so it cannot end the run either.
            elif reply.retries_used_up and not case.quarantined:
                self._gave_up_in_a_row.add(case.case_id)
                if len(self._gave_up_in_a_row) >= CASES_UNTIL_DOWN:
                    raise StopRunError(f"the service is down: {reply.answer.error}")

    def _abandon(self, reason: str) -> str | None:
        unanswered = self._writer.unanswered()
        for question in unanswered:
            self._writer.add(question, Arrival(Answer(error=reason, attempts=0)))
        return reason if unanswered else None
