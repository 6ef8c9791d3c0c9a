"""Putting a corpus's commits into a service's index, and remembering which are there."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Container, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from enum import StrEnum
from functools import partial
from hashlib import sha256
from http import HTTPStatus
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Literal, TypedDict, Unpack
from urllib.parse import quote

import msgspec

from matchrun.commits.clones import Clones
from matchrun.commits.patches import Patch, read_patches
from matchrun.corpus import Batch, Corpus, Entry
from matchrun.matchers.base import OnProgress
from matchrun.matchers.failures import AskError, FatalError, TransientError
from matchrun.matchers.retrying import Attempts
from matchrun.matchers.whylog.failures import from_gemini
from matchrun.matchers.whylog.requests import ANALYZE_PATH
from matchrun.matchers.whylog.responses import ResponseError, unwrap
from matchrun.matchers.whylog.transport import Transport
from matchrun.plumbing.files import JsonObject, cannot_write, json_line, read_bytes
from matchrun.plumbing.parallel import in_parallel
from matchrun.plumbing.text import counted
from matchrun.runs import now

FAILURES_UNTIL_DOWN = 3
_FIRST_POLL_SECONDS = 0.01


class State(StrEnum):
    """Of a commit or of a batch."""

    UNKNOWN = "unknown"
    BEGUN = "begun"
    LOADED = "loaded"
    QUIET = "quiet"
    """Loaded, though not even its own subject brings it back."""
    REFUSED = "refused"
    LOST = "lost"


class Facts(TypedDict, total=False):
    run_id: str
    """A commit's analyze run, once that is known, or the one of a batch that completed last."""
    state: State
    refusal: str
    summary: str
    """A digest of the commit's."""
    reworded: str
    """When a commit of the batch last got another summary than it had."""
    clones: str
    """The folders that the last load read, one to a line."""


Fact = Literal["run_id", "state", "refusal", "summary", "reworded", "clones"]
Subject = Entry | Batch | int | None
"""A commit, a batch or its spare id, or the whole service."""


class Record:
    """What this machine has loaded into one service. Each change is appended at once.

    It may be missing or out of date, so it is never taken for proof that a commit is there.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._facts: dict[tuple[str, str], str] = {}
        for line in read_bytes(path).splitlines() if path and path.exists() else ():
            with suppress(msgspec.DecodeError, UnicodeError):  # A kill may tear a line.
                subject, fact, value = msgspec.json.decode(line, type=tuple[str, str, str])
                self._facts[subject, fact] = value

    def get(self, subject: Subject, fact: Fact) -> str:
        return self._facts.get((_name(subject), fact), "")

    def state(self, subject: Entry | Batch) -> str:
        return self.get(subject, "state") or State.UNKNOWN

    def applied_to(self, corpus: Corpus) -> Corpus:
        """With the refusals and the rewording that its file may not have yet."""
        refused = (entry for entry in corpus.entries if self.state(entry) == State.REFUSED)
        return replace(
            corpus,
            refused={entry.commit: self.get(entry, "refusal") for entry in refused}
            | dict(corpus.refused),
            reworded=max(corpus.reworded, *(self.get(b, "reworded") for b in corpus.batches)),
        )

    def note(self, subject: Subject, **facts: Unpack[Facts]) -> None:
        name = _name(subject)
        new = {k: str(v) for k, v in facts.items() if self._facts.get((name, k), "") != v}
        self._facts |= {(name, fact): value for fact, value in new.items()}
        if self._path and new:
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("ab") as file:
                    file.write(b"".join(b"\n" + json_line([name, *fact]) for fact in new.items()))
            except OSError as error:
                raise cannot_write(self._path, error) from None


def _name(subject: Subject) -> str:
    if isinstance(subject, Entry):
        return subject.alias
    return str(subject.spare_id if isinstance(subject, Batch) else subject or "")


class Indexer:
    def __init__(self, transport: Transport, corpus: Corpus, record: Record) -> None:
        self._transport, self._retrier = transport, transport.retrier
        self._corpus, self._record = corpus, record
        self.at_a_time, self.longest_poll_seconds = self._retrier.limits["concurrency"], 2.0
        self.holds: Callable[[Sequence[Entry]], Awaitable[bool]] | None = None
        """Asked before a commit is sent again whose analyze run has an unknown end."""

    async def index_all(
        self,
        entries: Sequence[Entry],
        clones: Clones,
        on_progress: OnProgress | None = None,
        last: Container[Entry] = (),
    ) -> None:
        """Raises `FatalError` unless each is loaded or refused in the end.

        Those of them that are among `last` are sent only once all the others are in.
        """
        failures: list[str] = []
        done, in_a_row = count(1), 0

        async def work(item: tuple[Entry, Patch]) -> None:
            nonlocal in_a_row
            try:
                await self.index(*item)
                in_a_row = 0
            except FatalError:
                raise
            except AskError as error:
                failures.append(f"{item[0].commit}: {error}")
                in_a_row += 1
                if in_a_row >= FAILURES_UNTIL_DOWN:
                    is_overload = isinstance(error, TransientError) and error.overload
                    hint = ", most likely since its Gemini quota is spent" * is_overload
                    raise FatalError(
                        f"the service indexes no more commits{hint}: {error}"
                    ) from None
            if on_progress:
                on_progress(next(done), len(entries))

        for turn in ([e for e in entries if e not in last], [e for e in entries if e in last]):
            with closing(_with_patches(turn, clones)) as items:
                await in_parallel(items, work, self.at_a_time)
            if failures:
                number = counted(len(failures), "commit")
                raise FatalError(f"{number} could not be indexed, such as {failures[0]}")

    async def index(self, entry: Entry, patch: Patch) -> None:
        if not (patch.files and patch.message):  # The service's schema takes no such commit.
            lacking = "patch" if patch.message else "message"
            self._record.note(entry, refusal=f"it has no {lacking}", state=State.REFUSED)
            return
        files = [{"file_name": path, "changed_code": code} for path, code in patch.files]
        request = {
            "commit_hash": entry.alias,
            "repository_id": entry.spare_id,
            "message": self._corpus.disguised(patch.message),
            "changed_file_list": self._corpus.disguised(files),
        }
        attempts = Attempts(self._retrier, f"commit {entry.commit[:7]}")
        await attempts(partial(self._attempt, entry, request))

    def failed(self, entry: Entry, error: AskError) -> None:
        """Hears of each analyze run that failed, and may raise another error in its place."""

    async def status(self, run_id: str) -> JsonObject | None:
        """None once the service has forgotten the run."""
        try:
            body = await self._transport.get(f"{ANALYZE_PATH}/{quote(run_id, safe='')}")
        except AskError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise
        result = body.get("result") if isinstance(body, dict) else None
        if not isinstance(result, dict) or "status" not in result:
            raise TransientError(f"{ANALYZE_PATH} answered 200, but without the run's status")
        return result

    async def _attempt(self, entry: Entry, request: JsonObject) -> None:
        """It takes up what an earlier attempt began, in this process or in one that was killed."""
        if self._record.state(entry) == State.BEGUN:
            earlier = await self._end_of_run(entry)
            if earlier and earlier["status"] == "completed":
                self._completed(entry, earlier)
                return
            if not earlier and self.holds and await self.holds([entry]):
                self._record.note(entry, state=State.LOADED)
                return
            # An earlier failure says nothing of today's quota.
        if not await self._submit(entry, request):
            return
        started = monotonic()
        if not (run := await self._end_of_run(entry)):
            raise TransientError("the service forgot the analyze run, as it does when it restarts")
        if run["status"] == "completed":
            self._completed(entry, run)
        elif (cause := str(run.get("error"))).startswith("400:"):
            reason = "it has only lock, binary or generated files"
            self._record.note(entry, refusal=reason, state=State.REFUSED)
        else:
            raise self._failure(entry, cause, started)

    async def _submit(self, entry: Entry, request: JsonObject) -> bool:
        """Whether the service took it."""
        started = await self._retrier.pacer.turn()
        self._record.note(entry, run_id="", state=State.BEGUN)
        try:
            run_id = unwrap(await self._transport.send(ANALYZE_PATH, request, started))["run_id"]
        except (ResponseError, KeyError):
            raise TransientError(f"{ANALYZE_PATH} answered without a run_id") from None
        except AskError as error:
            # Only this one commit can be the cause of that. A 422 would hit every commit alike.
            if error.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                self._record.note(entry, refusal="it is too large", state=State.REFUSED)
                return False
            if not error.may_land:
                self._record.note(entry, state=State.UNKNOWN)
            raise
        self._record.note(entry, run_id=str(run_id))
        return True

    async def _end_of_run(self, entry: Entry) -> JsonObject | None:
        """Waits until the commit's analyze run ends. None if the service does not know the run."""
        run_id = self._record.get(entry, "run_id")
        for wait in _waits(self._retrier.limits["timeout"]):
            await asyncio.sleep(min(wait, self.longest_poll_seconds))
            run = await self.status(run_id) if run_id else None
            if run is None or run["status"] in ("completed", "failed"):
                return run
        raise TransientError("the analyze run has not ended yet")

    def _completed(self, entry: Entry, run: JsonObject) -> None:
        result = run.get("result")
        text = result.get("summary") if isinstance(result, dict) else None
        summary = sha256(json_line(text)).hexdigest()[:16]
        if self._record.get(entry, "summary") not in ("", summary):
            self._record.note(entry.spare_id, reworded=f"{now():%Y-%m-%dT%H:%M:%SZ}")
        self._record.note(entry, summary=summary, state=State.LOADED)
        self._record.note(entry.spare_id, run_id=self._record.get(entry, "run_id"))

    def _failure(self, entry: Entry, cause: str, started: float) -> AskError:
        self._record.note(entry, state=State.UNKNOWN)
        text = f"the analyze run failed: {self._corpus.revealed(cause)}"
        # A failed summary is a 502 that hides Gemini's reason, which is most often its quota.
        error = from_gemini(text) or TransientError(text, overload=cause.startswith("502:"))
        self._retrier.heed(error, started)
        self.failed(entry, error)
        return error


def _with_patches(
    entries: Sequence[Entry], clones: Clones
) -> Generator[tuple[Entry, Patch], None, None]:
    by_commit = defaultdict(list)  # A fork and its origin share commits.
    for entry in entries:
        by_commit[entry.commit].append(entry)
    with closing(read_patches(clones.require(list(by_commit)))) as patches:
        yield from ((entry, patch) for patch in patches for entry in by_commit[patch.hash])


def _waits(seconds: float) -> Iterator[float]:
    """Short at first, since a refusal takes a moment and a summary several seconds."""
    began = monotonic()
    while (waited := monotonic() - began) < seconds:
        yield max(_FIRST_POLL_SECONDS, waited / 3)
