"""What `explain --probe` asks about missed cases, and what it learns. No run is stored."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from matchrun.analysis.explain.evidence import Evidence, Listing, Sighting, Sightings, Source
from matchrun.answers import Answer
from matchrun.batch.workers import Job, StopRunError, workers_for
from matchrun.cases.case import Case
from matchrun.cases.meetings import alone
from matchrun.matchers.base import Matcher
from matchrun.options import Asking
from matchrun.plumbing.text import counted, normalise
from matchrun.runs import Header
from matchrun.scoring.outcomes import Outcome
from matchrun.store.folder import TargetFolder

DEPTH = 30
"""The most results that WhyLog gives."""


@dataclass(frozen=True)
class Probes:
    """The questions for the `missed` cases whose stored list lacks their commit."""

    evidence: Evidence
    missed: Sequence[Outcome]
    unindexed: Mapping[str, str] | None
    """On a corpus, the cases none of whose commits it holds, each with why. Otherwise None."""
    answers: Mapping[str, Answer] = field(default_factory=dict)
    """By the question's `case_id`. A question that was not asked has none."""

    def by_message(self, case: Case, commit: str) -> Case | None:
        """The subject alone, since a body did not help. None where the subject is not known."""
        if not (title := normalise(self.evidence.subjects.get(commit, ""))):
            return None
        ids = tuple(self.evidence.run.repositories_of(case))
        question = Case("commit", title, should_match=False, repository_ids=ids)
        # The id makes one question of commits with one subject, such as a patch and its copy.
        return replace(question, case_id=f"commit {question.question().digest()}")

    def cases_to_ask(self) -> list[Case]:
        """Each is asked alone, so that no other decision of its meeting can take its commit."""
        run, unindexed = self.evidence.run, self.unindexed or ()
        cases = (case for case in self._cases if case.case_id not in unindexed)
        return [replace(case, repository_ids=tuple(run.repositories_of(case))) for case in cases]

    def commits_to_ask(self) -> list[Case]:
        """For the cases none of whose commits has come back, in the run or in a probe so far."""
        if self.unindexed is not None:
            return []
        seen = self.evidence.in_the_run, self.sightings
        doubtful = (case for case in self._cases if not any(s.of_case(case) for s in seen))
        return list({question.case_id: question for question in self._messages(doubtful)}.values())

    def with_answers(self, answers: Mapping[str, Answer]) -> "Probes":
        return replace(self, answers={**self.answers, **answers})

    def was_answered(self, question: Case | None) -> bool:
        answer = self.answers.get(question.case_id) if question else None
        return answer is not None and answer.error is None

    @cached_property
    def sightings(self) -> Sightings:
        return Sightings(self.evidence.run, self._cases, self._listings())

    def in_its_own_list(self, case: Case) -> Sighting | None:
        own = (s for s in self.sightings.of_case(case) if s.listing.case.case_id == case.case_id)
        return next(own, None)

    @property
    def errors(self) -> list[str]:
        return [answer.error for answer in self.answers.values() if answer.error is not None]

    @cached_property
    def changed(self) -> list[str]:
        """The cases whose stored commits the probe does not get again, at the same confidence."""
        listings = {listing.case.case_id: listing for listing in self._listings()}
        asked = ((o, listings.get(o.case.case_id)) for o in self.missed)
        options = self.evidence.options
        return [o.case.case_id for o, now in asked if now and not now.extends(o.top, options)]

    @property
    def _cases(self) -> list[Case]:
        return [outcome.case for outcome in self.missed]

    def _messages(self, cases: Iterable[Case]) -> Iterator[Case]:
        questions = (self.by_message(c, h) for c in cases for h in c.expected_commit_hashes)
        return filter(None, questions)

    def _listings(self) -> Iterator[Listing]:
        asked = {Source.PROBE: self.cases_to_ask(), Source.OWN_MESSAGE: self._messages(self._cases)}
        for source, questions in asked.items():
            for question in filter(self.was_answered, questions):
                commits = self.answers[question.case_id].recommendations
                yield Listing(source, question, question.repository_ids, commits)


OnProbe = Callable[[int, int], None]
"""Gets how many cases will be asked, and how many commits at most, before the first call."""


def announcement(run: Header | None, cases: int, commits: int) -> str:
    """What a probe is about to cost."""
    calls = counted(cases + commits, "paid call" if run and run.target.url else "call")
    start = f"probing {run.target.description if run else 'the matcher'} with"
    again = f"{counted(cases, 'missed case')} at {DEPTH} results"
    if not commits:
        return f"{start} {calls}: {again}"
    return f"{start} at most {calls}: {again}, and up to {counted(commits, 'commit')} by message"


async def ask_probes(
    probes: Probes, matcher: Matcher, limits: Asking, folder: TargetFolder, announce: OnProbe | None
) -> Probes:
    """The cases come first, since their lists may spare the calls for some commits.

    A question that fails, or is never reached, has an error for its answer.
    """
    cases, depth = probes.cases_to_ask(), max(DEPTH, probes.evidence.options["top_k"])
    if not cases:
        return probes
    matcher.check(cases, depth)
    answers: dict[str, Answer] = {}

    def keep(case: Case, _repeat: int, answer: Answer) -> None:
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
