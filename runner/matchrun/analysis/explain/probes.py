"""What `explain --probe` asks about missed cases, and what it learns. No run is stored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from matchrun.analysis.explain.evidence import (
    Evidence,
    Listing,
    Sighting,
    Sightings,
    Source,
    repositories_of,
)
from matchrun.answers import Answer
from matchrun.batch.workers import Job, StopRunError, workers_for
from matchrun.cases.case import Case
from matchrun.cases.meetings import alone
from matchrun.matchers.base import Matcher
from matchrun.options import Asking
from matchrun.plumbing.text import normalise
from matchrun.scoring.outcomes import Outcome
from matchrun.store.folder import TargetFolder

DEPTH = 30
"""The most results that WhyLog gives."""


@dataclass(frozen=True)
class Probes:
    """The questions for the `missed` cases whose stored list lacks their commit.

    `subjects` has those of the expected commits that are known, by hash.
    """

    evidence: Evidence
    missed: Sequence[Outcome]
    subjects: Mapping[str, str]
    unindexed: Mapping[str, str] | None
    """On a corpus, the cases none of whose commits it holds, each with why. Otherwise None."""
    answers: Mapping[str, Answer] = field(default_factory=dict)
    """By the question's `case_id`. A question that was not asked has none."""

    def again(self, case: Case) -> Case:
        """It is asked alone, so that no other decision of its meeting can take its commit."""
        return replace(case, repository_ids=tuple(repositories_of(case, self.evidence.run)))

    def by_message(self, case: Case, commit: str) -> Case | None:
        """The subject alone, since a body did not help. None where the subject is not known."""
        if not (title := normalise(self.subjects.get(commit, ""))):
            return None
        ids = tuple(repositories_of(case, self.evidence.run))
        question = Case("commit", title, should_match=False, repository_ids=ids)
        # The id makes one question of commits with one subject, such as a patch and its copy.
        return replace(question, case_id=f"commit {question.question().digest()}")

    def cases_to_ask(self) -> list[Case]:
        cases = (outcome.case for outcome in self.missed)
        return [self.again(case) for case in cases if case.case_id not in (self.unindexed or ())]

    def commits_to_ask(self) -> list[Case]:
        """For the cases none of whose commits has come back, in the run or in a probe so far."""
        if self.unindexed is not None:
            return []
        cases = (outcome.case for outcome in self.missed)
        doubtful = (c for c in cases if not (self.evidence.in_the_run(c) or self.sightings(c)))
        questions = (self.by_message(c, h) for c in doubtful for h in c.expected_commit_hashes)
        return list({question.case_id: question for question in filter(None, questions)}.values())

    def with_answers(self, answers: Mapping[str, Answer]) -> "Probes":
        return replace(self, answers={**self.answers, **answers})

    def was_answered(self, question: Case | None) -> bool:
        answer = self.answers.get(question.case_id) if question else None
        return answer is not None and answer.error is None

    def sightings(self, case: Case) -> list[Sighting]:
        return self._sightings.of_case(case, repositories_of(case, self.evidence.run))

    def in_its_own_list(self, case: Case) -> Sighting | None:
        own = (s for s in self.sightings(case) if s.listing.case.case_id == case.case_id)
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

    @cached_property
    def _sightings(self) -> Sightings:
        return Sightings([outcome.case for outcome in self.missed], self._listings())

    def _listings(self) -> Iterator[Listing]:
        cases = [outcome.case for outcome in self.missed]
        by_message = (self.by_message(c, h) for c in cases for h in c.expected_commit_hashes)
        asked = {Source.PROBE: self.cases_to_ask(), Source.OWN_MESSAGE: filter(None, by_message)}
        for source, questions in asked.items():
            for question in filter(self.was_answered, questions):
                commits = self.answers[question.case_id].recommendations
                yield Listing(source, question, question.repository_ids, commits)


OnProbe = Callable[[int, int], None]
"""Gets how many cases will be asked, and how many commits at most, before the first call."""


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
