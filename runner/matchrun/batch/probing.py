"""Asking a matcher the questions of `explain --probe`. No run is stored."""

from collections.abc import Callable, Sequence

from matchrun.answers import Answer
from matchrun.batch.workers import Job, StopRunError, workers_for
from matchrun.cases.case import Case
from matchrun.cases.meetings import alone
from matchrun.diagnosis.probes import DEPTH, Probes
from matchrun.matchers.base import Matcher
from matchrun.matchers.limits import Limits
from matchrun.store.folder import TargetFolder

OnProbe = Callable[[int, int], None]
"""Gets how many cases will be asked, and how many commits at most, before the first call."""


async def ask_probes(
    probes: Probes, matcher: Matcher, limits: Limits, folder: TargetFolder, announce: OnProbe | None
) -> Probes:
    """The cases come first, since their lists may spare the calls for some commits.

    A question that fails, or is never reached, has an error for its answer.
    """
    cases, depth = probes.cases_to_ask(), max(DEPTH, probes.evidence.options.top_k)
    if not cases:
        return probes
    matcher.check(cases, depth)
    answers: dict[str, Answer] = {}

    def keep(_job: Job, case: Case, answer: Answer) -> None:
        answers[case.case_id] = answer

    def jobs(questions: Sequence[Case]) -> list[Job]:
        return [Job(alone(question)) for question in questions]

    with folder.locked():  # The record of scratch meetings is shared with the target's runs.
        if announce:
            announce(len(cases), len(probes.commits_to_ask()))
        try:
            async with workers_for(matcher, cases, depth, limits, folder.scratch_file) as workers:
                await workers.ask(jobs(cases), keep)
                await workers.ask(jobs(probes.with_answers(answers).commits_to_ask()), keep)
        except StopRunError as error:
            for question in [*cases, *probes.with_answers(answers).commits_to_ask()]:
                answers.setdefault(question.case_id, Answer(error=str(error), attempts=0))
    return probes.with_answers(answers)
