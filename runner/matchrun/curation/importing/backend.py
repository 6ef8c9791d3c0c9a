"""Reading a team's decisions, and the commits that its users linked, from WhyLog's back end."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import msgspec

from matchrun.cases.case import EXPECTED, LABEL_KEYS, Case
from matchrun.curation.importing.source import (
    IMPORTED,
    LINKS,
    MISSED_LINKS,
    NOT_RECOMMENDED,
    Entry,
    Source,
    has_links,
    links_of,
)
from matchrun.curation.importing.speakers import without_speakers
from matchrun.matchers.failures import AskError, FatalError
from matchrun.matchers.retrying import Attempts, Retrier
from matchrun.matchers.whylog.connection import Address, Connection
from matchrun.matchers.whylog.responses import describe_error, without_secrets
from matchrun.matchers.whylog.transport import OwnFailure, Transport
from matchrun.options import Asking
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.hashes import HASH_PATTERN, CommitSet
from matchrun.plumbing.text import normalise, some_of

LABELLER = "WhyLog's users"
FAILURES_UNTIL_DOWN = 3

_OWN_NOT_FOUND = re.compile(rb'"code":\s*"((?:TEAM|MEETING|APPLICATION)_404)"')

T = TypeVar("T")


class _Listed(msgspec.Struct):
    application_id: int
    name: str


class _Decision(msgspec.Struct):
    """The back end's word for all that one meeting decided."""

    applications: list[_Listed]


class _Repository(msgspec.Struct):
    repository_id: int


class _Meeting(msgspec.Struct):
    meeting_id: int


class _Participant(msgspec.Struct):
    name: str


class _History(msgspec.Struct):
    participants: list[_Participant]


class _Reason(msgspec.Struct):
    title: str | None = None


class _Step(msgspec.Struct):
    time: str | None = None
    step: str | None = None
    content: str | None = None


class _Context(msgspec.Struct):
    member_name: str | None = None
    dialogue_content: str | None = None


class _Details(msgspec.Struct):
    meeting_id: int
    decision_reasons: list[_Reason] | None = None
    decision_timelines: list[_Step] | None = None
    decision_contexts: list[_Context] | None = None
    """Who said what, for each step in turn."""


class _Commit(msgspec.Struct):
    commit_hash: str | None = None


class _Links(msgspec.Struct):
    commits: list[_Commit]


class _Application(NamedTuple):
    """All that was read about one."""

    listed: _Listed
    meeting_group: str | None
    details: _Details | None
    """None where the case file has them. They never change: a new analysis gives new ids."""
    links: list[str]
    missed: list[str]
    """The new links that the matcher had not recommended."""


class _GoneError(AskError):
    """The back end itself says that it has no such thing."""


def _own_failure(status: int, body: bytes) -> AskError | None:
    """The back end turns a token away with an empty body: 401 if expired, 400 if malformed."""
    if status == HTTPStatus.UNAUTHORIZED or (status == HTTPStatus.BAD_REQUEST and not body):
        cause = "has expired" if status == HTTPStatus.UNAUTHORIZED and not body else "is refused"
        return FatalError(f"the token {cause} (HTTP {status}); log in again for a new one")
    if status == HTTPStatus.NOT_FOUND and (code := _OWN_NOT_FOUND.search(body)):
        return _GoneError(f"the back end no longer has it ({code[1].decode()})")
    return None


def _any_not_found(status: int, body: bytes) -> AskError | None:
    return _GoneError() if status == HTTPStatus.NOT_FOUND else _own_failure(status, body)


def connect(url: str, token: str, ca_file: str | Path | None) -> Connection:
    address = Address.parse(url)
    address = replace(address, base=address.base.removesuffix("/api"))
    return Connection(address, token, ca_file=Path(ca_file) if ca_file else None)


class Team:
    """One reading of a team. Whenever it ends, `source` has the meetings that were read."""

    def __init__(
        self,
        connection: Connection,
        team: int,
        held: Sequence[Case],
        afresh: Collection[str],
        limits: Asking,
    ) -> None:
        """The cases with the ids `afresh` are read whole, although they are `held`."""
        self._connection, self._team, self._afresh, self._limits = connection, team, afresh, limits
        self._members: set[str] = set()
        self._details: dict[int, _Details] = {}
        self._retrier = Retrier(limits, connection.redact)
        self._held = {case.application_id: case for case in held if has_links(case)}
        self._repository_ids: list[int] = []
        self._listed: dict[int, _Listed] = {}
        self._meetings: list[set[int]] = []
        self._tried: set[int] = set()
        self._read: dict[int, _Application] = {}
        self._notices: list[str] = []
        self._problems: list[str] = []
        self._failures_in_a_row = 0

    async def read(self, on_progress: Callable[[int, int], None]) -> None:
        self._transport = Transport(self._connection, self._retrier.pacer, self._limits)
        try:
            async with asyncio.timeout(self._limits["deadline"]):
                await self._list()
                if not all(map(self._known, self._listed.values())):
                    await self._learn_names()
                # The new ones first, so that an import that is cut short each time still ends.
                waiting = sorted(self._listed, key=self._held.__contains__)
                await self._for_each(waiting, partial(self._try, report=on_progress))
        except* AskError as errors:
            self._problems.append(self._retrier.safe_text(cast(AskError, errors.exceptions[0])))
        except* TimeoutError:
            self._problems.append(f"the deadline of {self._limits['deadline']:g} s passed")
        finally:
            await self._transport.close()

    async def _list(self) -> None:
        try:  # Only this call tells a team that does not exist from one without decisions.
            repositories = await self._get(f"teams/{self._team}/repositories", list[_Repository])
        except _GoneError:
            raise InputError(f"the back end has no team {self._team}") from None
        self._repository_ids = [each.repository_id for each in repositories]
        decisions = await self._get(f"teams/{self._team}/decisions", list[_Decision])
        listed = {each.application_id: each for one in decisions for each in one.applications}
        self._listed = dict(sorted(listed.items()))
        self._meetings = [{each.application_id for each in one.applications} for one in decisions]
        if not listed:
            raise InputError(f"the team {self._team} has no decisions yet")

    async def _for_each(self, items: Iterable[T], read: Callable[[T], Awaitable[None]]) -> None:
        async def work(waiting: Iterator[T]) -> None:
            for item in waiting:
                await read(item)

        async with asyncio.TaskGroup() as workers:
            shared = iter(items)
            for _ in range(self._limits["concurrency"]):
                workers.create_task(work(shared))

    async def _learn_names(self) -> None:
        """A decision may name anybody in the team, and no call lists its members."""
        missing: list[str] = []

        async def find(call: str, shape: type[T]) -> T | None:
            with suppress(_GoneError):
                return await self._get(call, shape, _any_not_found)
            missing.append(f"/api/{call}")
            return None

        async def learn_attendees(meeting: _Meeting) -> None:
            if history := await find(f"meetings/{meeting.meeting_id}/history", _History):
                self._members.update(each.name for each in history.participants)

        async def learn_speakers(number: int) -> None:
            with suppress(_GoneError):
                await self._details_of(number)

        meetings = await find(f"teams/{self._team}/meetings", list[_Meeting])
        await self._for_each(meetings or (), learn_attendees)
        if missing:  # Held decisions too, and before any is saved: one may name another's speaker.
            await self._for_each(self._listed, learn_speakers)
            self._notices.append(
                f"{some_of(sorted(missing))} answered 404, so the name of somebody who never spoke "
                "in a decision may remain; read the cases before you publish them"
            )

    async def _details_of(self, number: int) -> _Details:
        if number not in self._details:
            self._details[number] = await self._get(f"applications/{number}", _Details)
        return self._details[number]

    async def _try(self, number: int, report: Callable[[int, int], None]) -> None:
        try:
            self._read[number] = await self._application(self._listed[number])
            self._failures_in_a_row = 0
        except _GoneError as error:
            self._notices.append(f"application {number} is left out: {error}")
        except FatalError:
            raise
        except AskError as error:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= FAILURES_UNTIL_DOWN:
                raise FatalError(f"the back end is down: {error}") from None
            self._problems.append(f"application {number}: {self._retrier.safe_text(error)}")
        self._tried.add(number)
        report(len(self._tried), len(self._listed))

    def _known(self, listed: _Listed) -> Case | None:
        """The held case, unless its details have to be read."""
        case = self._held.get(listed.application_id)
        is_current = case and case.question().title == normalise(listed.name)
        return case if case and is_current and case.case_id not in self._afresh else None

    async def _application(self, listed: _Listed) -> _Application:
        path, held = f"applications/{listed.application_id}", self._held.get(listed.application_id)
        if known := self._known(listed):
            details, group = None, known.meeting_group
        else:
            details = await self._details_of(listed.application_id)
            group = f"meeting-{details.meeting_id}"
        connected = await self._get(f"{path}/connected-commits", _Links)
        links = _hashes(connected.commits)
        if len(links) < len({commit.commit_hash for commit in connected.commits}):
            self._notices.append(f"application {listed.application_id}: a link has no valid hash")
        # Matching again drops the linked commits from the recommendations, so a link is judged
        # when it is first seen.
        seen = CommitSet(links_of(held) if held else ())
        if missed := [link for link in links if link not in seen]:
            found = CommitSet(
                _hashes(await self._get(f"{path}/recommended-commits", list[_Commit]))
            )
            missed = [link for link in missed if link not in found]
        return _Application(listed, group, details, links, missed)

    async def _get(self, call: str, shape: type[T], failure: OwnFailure = _own_failure) -> T:
        path = f"/api/{call}"
        body = await Attempts(self._retrier, path)(lambda: self._transport.get(path, failure))
        body = without_secrets(body, self._connection.redact)
        if not isinstance(body, dict) or body.get("isSuccess") is False:
            cause = describe_error(body) if isinstance(body, dict) else "not an object"
            raise AskError(f"{path} answered with an error: {cause}")
        try:
            return msgspec.convert(body.get("result"), shape, strict=False)
        except msgspec.ValidationError as error:
            raise AskError(f"{path} did not answer as WhyLog's back end does: {error}") from None

    def source(self) -> Source:
        # With half of a new analysis, an earlier case could be taken for the wrong decision.
        untried = self._listed.keys() - self._tried - self._held.keys()
        unfinished = {n for meeting in self._meetings if meeting & untried for n in meeting}
        read = [self._read[number] for number in sorted(self._read.keys() - unfinished)]
        meetings = {application.meeting_group for application in read}
        is_whole = len(read) == len(self._listed) > 0

        def supersedes(case: Case) -> bool:
            is_ours = has_links(case) and {*case.repository_ids} & {*self._repository_ids}
            is_read = case.meeting_group in meetings or bool(is_whole and is_ours)
            return is_read and case.application_id not in self._listed

        entries = [_entry(application, self._repository_ids) for application in read]
        name = self._connection.address.base
        source = Source(
            name, entries, self._notices, self._problems, supersedes, is_the_back_end=True
        )
        people = {
            "members": list(self._members),
            "details": msgspec.to_builtins([*self._details.values()]),
        }
        return without_speakers(source, people)


def _hashes(commits: Sequence[_Commit]) -> list[str]:
    written = ((commit.commit_hash or "").strip().lower() for commit in commits)
    return list(dict.fromkeys(each for each in written if re.fullmatch(HASH_PATTERN, each)))


def _entry(application: _Application, repository_ids: list[int]) -> Entry:
    """Without a link it is a draft, and no no-match case: nobody may have looked."""
    listed, group, details, links, missed = application
    stated: JsonObject = {
        "application_title": listed.name,
        "application_id": listed.application_id,
        "repository_ids": repository_ids,
        "meeting_group": group,
    }
    if details:
        reasons = details.decision_reasons or ()
        stated["application_reasons"] = [reason.title for reason in reasons if reason.title]
        stated["timeline"] = list(_timeline(details))
    values: dict[str, Any] = {
        "case_id": f"{group}-{listed.application_id}",
        LABEL_KEYS[EXPECTED]: links,
        "draft": not links,
        "tags": [IMPORTED] * bool(details) + [NOT_RECOMMENDED] * bool(missed),
        "labelled_by": LABELLER if links else None,
        LINKS: links,
    }
    values |= {MISSED_LINKS: missed} if missed else {}
    return Entry(f"application {listed.application_id}", values | stated, list(stated), links)


def _timeline(details: _Details) -> Iterator[JsonObject]:
    steps = details.decision_timelines or []
    contexts = (details.decision_contexts or [])[: len(steps)]
    for step, context in zip_longest(steps, contexts):
        yield {
            "timestamp": step.time or "",
            "step": step.step or "",
            "content": step.content or "",
            "utterance": (context and context.dialogue_content) or "",
        }
