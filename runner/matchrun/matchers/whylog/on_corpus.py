"""Asking a service about a corpus, and making sure that it holds all of it."""

import re
from collections.abc import Iterator, Sequence

from msgspec import structs

from matchrun.answers import Answer, Query, Recommendation
from matchrun.cases.case import Case
from matchrun.commits.clones import Clones
from matchrun.corpus import Corpus, Entry
from matchrun.matchers.base import Matcher, Session, Setup, query_of
from matchrun.matchers.failures import AskError, NextStepError
from matchrun.matchers.retrying import Attempts
from matchrun.matchers.whylog.connection import Connection
from matchrun.matchers.whylog.indexing import Record, State
from matchrun.matchers.whylog.requests import MAX_TOP_K
from matchrun.matchers.whylog.responses import MatchResponse
from matchrun.matchers.whylog.roll_call import SAMPLE_SIZE, RollCall, sample
from matchrun.matchers.whylog.service import WhyLog, WhyLogSession, check_meetings
from matchrun.plumbing.hashes import HASH_PATTERN, CommitSet
from matchrun.plumbing.text import some_of
from matchrun.runs import Run

_RECHECK = " --recheck"
_MOST_CALLED = 500  # Each may cost an embedding, and the free quota has a thousand a day.

_Confidences = dict[str, float | None]


class CorpusMatcher(Matcher):
    """`service`, searching `corpus`."""

    def __init__(self, service: Matcher, corpus: Corpus, clones: Clones) -> None:
        self.searched, self.clones = corpus, clones
        ids = service.target.repository_ids or corpus.repository_ids
        self.target = service.target.model_copy(update={"repository_ids": ids})
        self.redact, self.protocol, self.corpus = service.redact, service.protocol, corpus.digest

    def check(self, cases: Sequence[Case], top_k: int) -> None:
        if self.protocol != "inline":
            check_meetings(cases, top_k)
        self.searched.check(cases, self.target.repository_ids)


class Loaded(CorpusMatcher):
    """A service that `corpus load` has filled, or should have. `command` loads it again."""

    def __init__(
        self, service: WhyLog, corpus: Corpus, clones: Clones, record: Record, command: str
    ) -> None:
        super().__init__(service, record.applied_to(corpus), clones)
        self.connection, self.record, self.command = service.connection, record, command

    def routing_digest(self) -> str | None:
        return self.connection.routing_digest()

    def session(self, setup: Setup) -> Session:
        return _Checked(self, setup)


class InDisguise(WhyLogSession):
    """The service sees only aliases and spare ids, and the run only real hashes and ids."""

    def __init__(self, connection: Connection, matcher: CorpusMatcher, setup: Setup) -> None:
        # Nothing joins a corpus, so no commit is crowded out of it.
        super().__init__(connection, matcher.protocol, setup._replace(accepted=None, earlier=None))
        self._corpus = matcher.searched

    async def ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        try:
            answers = await self.match([*map(self._disguised, queries)], attempts)
        except AskError as error:
            error.args = (self._corpus.revealed(str(error)),)
            raise
        named = (commit.commit_hash for answer in answers for commit in answer.recommendations)
        hashes = (name for name in named if re.match(HASH_PATTERN, name))
        if strangers := [name for name in hashes if not self._corpus.by_alias(name)]:
            # It may be the live index's copy of the expected commit, and would pass.
            raise AskError(
                f"the answer names {some_of(strangers, 1)} from outside the corpus, so the "
                "service searched other repositories than it was asked to"
            )
        body = self._corpus.revealed(answers[0].response)
        response = MatchResponse(body)
        return [
            structs.replace(
                response.answer(a.application or 0), response=body, latency_ms=a.latency_ms
            )
            for a in answers
        ]

    def _disguised(self, query: Query) -> Query:
        corpus = self._corpus
        return structs.replace(
            query,
            title=corpus.disguised(query.title),
            reasons=tuple(corpus.disguised(query.reasons)),
            timeline=tuple(corpus.disguised(query.timeline)),
            repository_ids=tuple(b.spare_id for b in corpus.batches_of(query.repository_ids)),
        )


class _Checked(InDisguise):
    """On a service that may have lost commits. Answers as accepted are their own proof."""

    def __init__(self, matcher: Loaded, setup: Setup) -> None:
        super().__init__(matcher.connection, matcher, setup)
        self._command, self._record = matcher.command, matcher.record
        self._roll = RollCall(self, self._corpus, matcher.clones)
        self._accepted = _listed(setup.accepted) if setup.accepted else {}
        self._digests = setup.accepted.digests if setup.accepted else {}
        commits = [commit for listed in self._accepted.values() for commit in listed]
        self._roll.subjects |= {c.commit_hash: c.subject for c in commits if c.subject}
        self._ever_listed = {commit.commit_hash for commit in commits}

    async def open(self) -> None:
        """Spares the cases' calls where the corpus is plainly not there."""
        states = {batch: self._record.state(batch) for batch in self._corpus.batches}
        if State.BEGUN in states.values():
            raise self._no_verdict("the service holds only part of the corpus")
        await super().open()
        for batch, state in states.items():
            if state == State.UNKNOWN and self._ever_listed.isdisjoint(batch.commits):
                called = self._roll.can_call(sample(self._corpus.indexable(batch)))
                if called and not await self._roll.holds_any(called):
                    raise self._no_verdict("the service does not hold all of the corpus")

    def is_sound(self, case: Case, answer: Answer) -> bool:
        """Not if a lost commit could explain it. An empty list is all that a wiped index gives."""
        found, expected = _by_hash(answer.recommendations), case.expected_commit_hashes
        if self._is_accepted(case):
            return bool(found) and found.keys() == _by_hash(self._accepted[case.case_id]).keys()
        return bool(expected) and all(commit in CommitSet(found) for commit in expected)

    async def vouch(self, run: Run) -> None:
        roll = self._roll
        for listed in _listed(run).values():
            roll.see(listed)
        roll.heard.update(entries := self._entries_in(run))
        for entry in entries:
            if self._record.state(entry) == State.QUIET:
                self._record.note(entry, state=State.LOADED)
        suspects = roll.can_call(self._suspects(run))
        if not (suspects or roll.heard):
            raise self._no_verdict("no answer shows that the service holds the corpus", _RECHECK)

        silent = (await roll.silent(suspects, enough=SAMPLE_SIZE))[:SAMPLE_SIZE]
        # A new floor or margin may hide a commit by a point, and show its twin.
        needs_room = not self._may_be_unchanged(run)
        if lost := [e for e in silent if await roll.twin_answers(e, needs_room=needs_room)]:
            for batch in self._corpus.batches:
                self._record.note(batch, state=State.LOST)
            for entry in lost:
                self._record.note(entry, state=State.LOST)
            named = some_of(entry.commit[:7] for entry in lost)
            why = f"the service has lost commits of the corpus, such as {named}"
            raise self._no_verdict(why, _RECHECK)
        is_news = any(entry.commit in self._ever_listed for entry in silent)
        if roll.heard and not is_news:
            for entry in silent:  # So that later runs do not pay to learn it again.
                self._record.note(entry, state=State.QUIET)

    def _entries_in(self, run: Run) -> set[Entry]:
        listed = _listed(run)
        found = (
            self._corpus.find(commit.commit_hash, case.repository_ids or run.repository_ids)
            for case in run.cases
            for commit in listed.get(case.case_id, ())
        )
        return set(filter(None, found))

    def _suspects(self, run: Run) -> list[Entry]:
        """The commits whose loss would change the verdict, and the seals."""
        corpus, answered = self._corpus, _listed(run)
        accepted: list[Entry] = []
        expected: list[Entry] = []
        for case in (case for case in run.cases if case.case_id in answered):
            query = query_of(case, tuple(run.repository_ids), MAX_TOP_K)
            if case.case_id not in self._accepted:
                labels = case.expected_commit_hashes
                expected += filter(None, (corpus.find(h, query.repository_ids) for h in labels))
            for commit in self._accepted.get(case.case_id, ()):
                if entry := corpus.find(commit.commit_hash, query.repository_ids):
                    accepted.append(entry)
                    if entry not in self._roll.heard:
                        self._roll.questions.setdefault(entry, self._disguised(query))
        suspects = [*accepted, *reversed(corpus.seals), *expected]
        if not self._roll.heard:  # As with only no-match cases.
            suspects += sample([e for e in corpus.entries if e.commit in self._ever_listed])
        # The service scores only the nearest commits, so the loss of any one can let another in.
        has_arrivals = any(new.keys() - old.keys() for _, old, new in self._pairs(run))
        if has_arrivals and self._may_be_unchanged(run):
            suspects += corpus.entries[-_MOST_CALLED:]
        return [
            entry
            for entry in dict.fromkeys(suspects)
            if entry.commit not in corpus.refused and self._record.state(entry) != State.QUIET
        ]

    def _may_be_unchanged(self, run: Run) -> bool:
        """Whether lost commits alone could explain how the answers differ from the baseline's."""
        pairs, options = list(self._pairs(run)), run.require_header().options
        accepted = (confidence for _, old, _ in pairs for confidence in old.values())
        floor = min([options["confidence_threshold"], *filter(None, accepted)])
        for case, old, new in pairs:
            gone = (self._corpus.find(h, run.repositories_of(case)) for h in old.keys() - new)
            is_rescored = any(old.get(commit, now) != now for commit, now in new.items())
            goes_lower = any(confidence < floor for confidence in filter(None, new.values()))
            drops_a_held_one = any(entry in self._roll.heard for entry in gone)
            if is_rescored or goes_lower or (drops_a_held_one and len(new) < options["top_k"]):
                return False
        return bool(pairs)

    def _pairs(self, run: Run) -> Iterator[tuple[Case, _Confidences, _Confidences]]:
        """Each accepted case, with its old and its new list."""
        answered = _listed(run)
        for case in run.cases:
            if case.case_id in answered and self._is_accepted(case):
                yield case, _by_hash(self._accepted[case.case_id]), _by_hash(answered[case.case_id])

    def _is_accepted(self, case: Case) -> bool:
        """Whether the baseline has an answer to it, in the same words."""
        is_alike = self._digests.get(case.case_id) == case.question().digest()
        return is_alike and case.case_id in self._accepted

    def _no_verdict(self, why: str, flag: str = "") -> NextStepError:
        return NextStepError(f"{why}; mend it with `{self._command}{flag}`")


def _by_hash(listed: Sequence[Recommendation]) -> _Confidences:
    return {commit.commit_hash: commit.confidence for commit in listed}


def _listed(run: Run) -> dict[str, list[Recommendation]]:
    """By case id, for the cases that have an answer. A carried one shows an earlier index."""
    listed: dict[str, list[Recommendation]] = {}
    for case_id, answers in run.answers.items():
        for answer in answers:
            if answer.error is None and not answer.carried_from:
                listed.setdefault(case_id, []).extend(answer.recommendations)
    return listed
