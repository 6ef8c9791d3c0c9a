"""A started service as the matcher: start it, load the corpus, ask, and end it."""

import asyncio
import os
from collections import Counter
from collections.abc import Awaitable, Collection, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import aiohttp
from msgspec import structs

from matchrun.answers import Answer, Query
from matchrun.cases.case import Case
from matchrun.commits.clones import Clones
from matchrun.commits.patches import Patch
from matchrun.corpus import Corpus, Entry
from matchrun.matchers.base import Matcher, OnProgress, Session, Setup
from matchrun.matchers.failures import AskError, NextStepError, TransientError
from matchrun.matchers.retrying import Attempts
from matchrun.matchers.whylog.connection import Address, Connection
from matchrun.matchers.whylog.indexing import Indexer, Record, State
from matchrun.matchers.whylog.on_corpus import CorpusMatcher, InDisguise
from matchrun.matchers.whylog.started.cassette import Cassette, Subject, digest
from matchrun.matchers.whylog.started.gemini import GOOGLE, Gemini, Upstream
from matchrun.matchers.whylog.started.process import HOST, Process, secret_variables
from matchrun.matchers.whylog.transport import Transport
from matchrun.options import DEFAULT_CASSETTE, ProtocolName, Searching, Starting
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError, NoVerdictError
from matchrun.plumbing.options import read
from matchrun.plumbing.redaction import Redactor
from matchrun.plumbing.text import counted, printable, shorten, some_of
from matchrun.runs import Target

_BASE_URL = "GOOGLE_GEMINI_BASE_URL"
# Each has a value, since a `.env` file would fill one that is unset.
_STAY_HERE = {"GOOGLE_GENAI_USE_VERTEXAI": "false", "ANONYMIZED_TELEMETRY": "False"}
_NO_KEY = {"GEMINI_API_KEY": "replayed-by-matchrun", "GOOGLE_API_KEY": ""}
_FAILURES_UNTIL_SURE = 3

T = TypeVar("T")


class StartedWhyLog(Matcher):
    """The WhyLog that the shell command `start` serves on `$PORT`, for the length of one run.

    It gets an empty index, which `run` fills from its `corpus` and `repo`, and our environment but
    for the variables in `withhold`. Its calls to Gemini are answered from the folder `cassette`.
    With `record`, those that the folder lacks go on to `GOOGLE_GEMINI_BASE_URL`, or else to Google.
    Raises `InputError` for an argument that cannot be used; nothing is started before a run. A run
    raises `MatchrunError` if the cassette lacks an answer, or the service dies or never answers.
    """

    how_to_record = "matchrun run --record"

    def __init__(
        self,
        start: str,
        repository_ids: Sequence[int] = (),
        *,
        cassette: str | Path = DEFAULT_CASSETTE,
        record: bool = False,
        protocol: ProtocolName = "auto",
        withhold: Collection[str] = (),
    ) -> None:
        if os.name != "posix":
            raise InputError("start needs Linux or macOS; use WSL on Windows")
        chosen = read(Starting, {"start": start, "cassette": cassette, "record": record})
        if not (chosen["start"] or "").strip():
            raise InputError("start: give the command that serves WhyLog on $PORT")
        searching = read(Searching, {"repository_id": repository_ids, "protocol": protocol})
        self.command, self.cassette, self.withheld = start, Path(chosen["cassette"]), withhold
        self.upstream = _upstream() if chosen["record"] else None
        self.target = Target.started_by(start, searching["repository_id"])
        self.redact, self.protocol = Redactor(secret_variables()), protocol

    def check(self, cases: Sequence[Case], top_k: int) -> NoReturn:
        raise _needs_a_corpus()

    def session(self, setup: Setup) -> NoReturn:
        raise _needs_a_corpus()


def _needs_a_corpus() -> InputError:
    return InputError(
        "a started service has an empty index, so it needs a corpus; "
        "`matchrun corpus add` writes one, and --corpus or the setting names it"
    )


def _upstream() -> Connection:
    try:
        return Connection(Address.parse(os.environ.get(_BASE_URL, GOOGLE)))
    except InputError as error:
        raise InputError(f"{_BASE_URL}: {error}") from None


class StartedOnCorpus(CorpusMatcher):
    """`service` for one run, with the commits that it is to be filled with."""

    def __init__(
        self, service: StartedWhyLog, corpus: Corpus, clones: Clones, on_progress: OnProgress | None
    ) -> None:
        clones.require([entry.commit for entry in corpus.entries])
        # Its summaries are the cassette's, whatever another service has reworded.
        super().__init__(service, replace(corpus, reworded=""), clones)
        self.service, self.on_progress = service, on_progress
        self.cassette = Cassette(service.cassette)

    def session(self, setup: Setup) -> Session:
        return _Started(self, setup)


class _Started(InDisguise):
    def __init__(self, matcher: StartedOnCorpus, setup: Setup) -> None:
        self._matcher = matcher
        self._process = Process(matcher.service.command, matcher.service.withheld)
        connection = Connection(Address.parse(self._process.url))
        # Its meetings go with its index, so they are neither put on record nor cleared.
        super().__init__(connection, matcher, setup._replace(scratch_file=None))
        self._case_ids = {(c.question().title, c.application_id): c.case_id for c in setup.cases}
        self._running = AsyncExitStack()
        self._has_failed = False

    async def open(self) -> None:
        matcher, timeout = self._matcher, self.retrier.limits["timeout"]
        service, enter = matcher.service, self._running.enter_async_context
        if twice := matcher.cassette.answered_twice:
            log.warning(
                f"{service.cassette} has two answers to {counted(twice, 'request')}, as after a "
                "merge, and one is played; `matchrun cassette prune` removes the other"
            )
        upstream = None
        if service.upstream:
            client = await enter(aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(timeout)))
            upstream = Upstream(service.upstream, client)
        self._gemini = Gemini(matcher.cassette, upstream, service.how_to_record)
        variables = {_BASE_URL: await enter(self._gemini.serving()), **_STAY_HERE}
        await enter(self._process.running(variables | ({} if upstream else _NO_KEY)))
        try:
            await self._watched(asyncio.wait_for(self._process.until_healthy(), timeout))
        except TimeoutError:
            raise self._no_verdict(
                f"the started service did not answer GET /health within {timeout:g} s. It must "
                f"listen on $PORT at {HOST}, and --timeout gives it longer"
            ) from None
        await self._watched(super().open())
        record, entries = Record(), self._corpus.entries
        indexer = _InOrder(self.transport, self._corpus, record, self._gemini)
        await self._watched(indexer.index_all(entries, matcher.clones, matcher.on_progress))
        self._summaries = matcher.cassette.summaries()
        self._name_the_refused([e.commit for e in entries if record.state(e) == State.REFUSED])

    async def ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        answers = await self._ask(queries, repeat, attempts)
        return [structs.replace(answer, summaries=self._summaries) for answer in answers]

    async def _ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        subjects = [self._subject(query) for query in queries]
        with self._gemini.about(subjects):
            try:
                return await self._watched(super().ask(queries, repeat, attempts))
            except AskError:
                doubted = [each for each in subjects if self._gemini.doubt_last_answer(each)]
                if not (doubted and self._gemini.is_recording):
                    raise
            return await self._watched(super().ask(queries, repeat, attempts))

    async def clean_up(self) -> None:
        if self._gemini.trouble.done():
            raise self._gemini.trouble.result()
        self._gemini.require_every_answer()

    async def close(self) -> None:
        cassette = self._matcher.cassette
        async with self._running:
            if self.has_meetings:
                await self._scratch.settle(0)
            await self.transport.close()
            if self._has_failed:
                log.error(f"the started service failed. {self._log()}")
        cassette.remove_replaced()
        if cassette.recorded:
            log.warning(f"recorded {counted(cassette.recorded, 'answer')} in {cassette.folder}")

    async def _watched(self, work: Awaitable[T]) -> T:
        """A miss or the service's death ends `work` at once, and voids what it has returned."""
        task = asyncio.ensure_future(work)
        trouble, ended = self._gemini.trouble, self._process.ended
        any_of: list[asyncio.Future[Any]] = [task, trouble, ended]
        try:
            await asyncio.wait(any_of, return_when=asyncio.FIRST_COMPLETED)
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
        if trouble.done():
            raise trouble.result()
        if ended.done():
            raise self._no_verdict(f"the started service ended with exit code {ended.result()}")
        self._has_failed |= isinstance(task.exception(), AskError)
        return task.result()

    def _name_the_refused(self, commits: Sequence[str]) -> None:
        """The cases of such a commit fail, and their lists do not say why."""
        expected = {*self._corpus.refused, *self._matcher.clones.never_indexed(commits)}
        if refused := [commit[:7] for commit in commits if commit not in expected]:
            number = counted(len(refused), "commit")
            log.warning(f"the service refused to index {number} with code: {some_of(refused)}")

    def _subject(self, query: Query) -> Subject:
        case_id = self._case_ids.get((query.title, query.application_id))
        name = f"case {case_id} ({shorten(query.title, 60)})"
        question = digest([query.title, query.reasons, query.timeline], 8)
        return Subject(name, question, (query.title, *query.reasons))

    def _no_verdict(self, why: str) -> NoVerdictError:
        self._has_failed = False  # The log is shown once.
        return NoVerdictError(f"{why}. {self._log()}")

    def _log(self) -> str:
        return self._process.end_of_log(self._gemini.keys)


class _InOrder(Indexer):
    """One commit at a time: among equal vectors, Chroma's order follows the order of indexing."""

    def __init__(
        self, transport: Transport, corpus: Corpus, record: Record, gemini: Gemini
    ) -> None:
        super().__init__(transport, corpus, record)
        self._gemini, self._failures = gemini, Counter[Entry]()
        self.at_a_time = 1
        if not gemini.is_recording:  # The service idles until we see that it is done.
            self.longest_poll_seconds = 0.005

    async def index(self, entry: Entry, patch: Patch) -> None:
        # One that is refused for its files is sent, since this code may filter files differently.
        if entry.commit in self._corpus.refused and patch.can_be_indexed:
            return
        title = printable(shorten(patch.message.partition("\n")[0], 60))
        self._subject = Subject(f"commit {entry.commit[:7]} ({title})", entry.alias[:8])
        with self._gemini.about([self._subject]):
            await super().index(entry, patch)

    def failed(self, entry: Entry, error: AskError) -> None:
        """Only a busy Gemini is worth long retries. The service hides what it said, and we know."""
        is_doubted, cause = self._gemini.doubt_last_answer(self._subject), str(error)
        if refusal := self._gemini.last_refusal:
            if refusal.status != HTTPStatus.BAD_REQUEST:
                wait = refusal.retry_after
                raise TransientError(f"Gemini: {refusal}", overload=True, retry_after=wait)
            cause = f'If Gemini always refuses it, list it as "refused" in the corpus. {refusal}'
        elif is_doubted:
            cause = f"It may be unable to read Gemini's summary; --record asks for another. {cause}"
        self._failures[entry] += 1
        if self._failures[entry] >= _FAILURES_UNTIL_SURE:
            raise NextStepError(f"the service cannot index {self._subject.name}. {cause}")
