"""Reading a team's decisions, and the commits that its users linked, from WhyLog's back end."""

import asyncio
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

import msgspec

from matchrun.cases.case import EXPECTED, LABEL_KEYS, Case
from matchrun.curation.importing.source import (
    IMPORTED,
    LINKS,
    MISSED_LINKS,
    NOT_RECOMMENDED,
    Source,
    has_links,
    links_of,
)
from matchrun.curation.importing.speakers import Speakers
from matchrun.matchers.failures import AskError, FatalError
from matchrun.matchers.retrying import Attempts, Retrier
from matchrun.matchers.whylog.connection import Address, Connection
from matchrun.matchers.whylog.responses import describe_error, without_secrets
from matchrun.matchers.whylog.transport import Transport
from matchrun.options import Asking
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.hashes import HASH_PATTERN, CommitSet
from matchrun.plumbing.parallel import in_parallel
from matchrun.plumbing.text import normalise, some_of

LABELLER = "WhyLog's users"
FAILURES_UNTIL_DOWN = 3

_STATED = (
    *("application_title", "application_id", "repository_ids", "meeting_group"),
    *("application_reasons", "timeline"),
)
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


class _GoneError(AskError):
    """The back end itself says that it has no such thing."""


def _own_failure(error: AskError) -> AskError:
    """The back end turns a token away with an empty body: 401 if expired, 400 if malformed."""
    status, body = error.status, error.body
    if status == HTTPStatus.UNAUTHORIZED or (status == HTTPStatus.BAD_REQUEST and not body):
        cause = "has expired" if status == HTTPStatus.UNAUTHORIZED and not body else "is refused"
        return FatalError(f"the token {cause} (HTTP {status}); log in again for a new one")
    if status == HTTPStatus.NOT_FOUND and (code := _OWN_NOT_FOUND.search(body)):
        return _GoneError(f"the back end no longer has it ({code[1].decode()})")
    return error


def connect(url: str, token: str, ca_file: str | Path | None) -> Connection:
    address = Address.parse(url)
    address = replace(address, base=address.base.removesuffix("/api"))
    return Connection(address, token, ca_file=Path(ca_file) if ca_file else None)


class Team:
    """One reading of a team. Whenever it ends, `source` gives the meetings that were read."""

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
        self._retrier, self._at_once = Retrier(limits, connection.redact), limits["concurrency"]
        self._source = Source(connection.address.base, LABELLER, is_the_back_end=True)
        self._repository_ids: list[int] = []
        self._members: set[str] = set()
        self._failures_in_a_row = 0
        # The numbers in all of these are the ids of applications.
        self._held = {case.application_id: case for case in held if has_links(case)}
        self._titles: dict[int, str] = {}
        self._meetings: list[set[int]] = []
        self._details: dict[int, _Details] = {}
        self._tried: set[int] = set()
        self._read: dict[int, JsonObject] = {}

    async def read(self, on_progress: Callable[[int, int], None]) -> None:
        self._transport = Transport(self._connection, self._retrier)
        try:
            async with asyncio.timeout(self._limits["deadline"]):
                await self._list()
                if not all(map(self._known, self._titles)):
                    await self._learn_names()
                # The new ones first, so that an import that is cut short each time still ends.
                waiting = sorted(self._titles, key=self._held.__contains__)
                await in_parallel(waiting, partial(self._try, report=on_progress), self._at_once)
        except AskError as error:
            self._source.problems.append(self._retrier.safe_text(error))
        except TimeoutError:
            self._source.problems.append(f"the deadline of {self._limits['deadline']:g} s passed")
        finally:
            await self._transport.close()

    async def _list(self) -> None:
        try:  # Only this call tells a team that does not exist from one without decisions.
            repositories = await self._get(f"teams/{self._team}/repositories", list[_Repository])
        except _GoneError:
            raise InputError(f"the back end has no team {self._team}") from None
        self._repository_ids = [each.repository_id for each in repositories]
        decisions = await self._get(f"teams/{self._team}/decisions", list[_Decision])
        titles = {each.application_id: each.name for one in decisions for each in one.applications}
        self._titles = dict(sorted(titles.items()))
        self._meetings = [{each.application_id for each in one.applications} for one in decisions]
        if not titles:
            raise InputError(f"the team {self._team} has no decisions yet")

    async def _learn_names(self) -> None:
        """A decision may name anybody in the team, and no call lists its members."""
        missing: list[str] = []

        async def find(call: str, shape: type[T]) -> T | None:
            with suppress(_GoneError):
                return await self._get(call, shape, may_be_missing=True)
            missing.append(f"/api/{call}")
            return None

        async def learn_attendees(meeting: _Meeting) -> None:
            if history := await find(f"meetings/{meeting.meeting_id}/history", _History):
                self._members.update(each.name for each in history.participants)

        async def learn_speakers(number: int) -> None:
            with suppress(_GoneError):
                await self._details_of(number)

        meetings = await find(f"teams/{self._team}/meetings", list[_Meeting])
        await in_parallel(meetings or (), learn_attendees, self._at_once)
        if missing:  # Held decisions too, and before any is saved: one may name another's speaker.
            await in_parallel(self._titles, learn_speakers, self._at_once)
            self._source.notices.append(
                f"{some_of(sorted(missing))} answered 404, so the name of somebody who never spoke "
                "in a decision may remain; read the cases before you publish them"
            )

    async def _details_of(self, number: int) -> _Details:
        if number not in self._details:
            self._details[number] = await self._get(f"applications/{number}", _Details)
        return self._details[number]

    async def _try(self, number: int, report: Callable[[int, int], None]) -> None:
        try:
            self._read[number] = await self._case(number)
            self._failures_in_a_row = 0
        except _GoneError as error:
            self._source.notices.append(f"application {number} is left out: {error}")
        except FatalError:
            raise
        except AskError as error:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= FAILURES_UNTIL_DOWN:
                raise FatalError(f"the back end is down: {error}") from None
            self._source.problems.append(f"application {number}: {self._retrier.safe_text(error)}")
        self._tried.add(number)
        report(len(self._tried), len(self._titles))

    def _known(self, number: int) -> Case | None:
        """The held case, unless its details have to be read.

        They never change, since a new analysis gives new ids.
        """
        case = self._held.get(number)
        is_current = case and case.question().title == normalise(self._titles[number])
        return case if case and is_current and case.case_id not in self._afresh else None

    async def _case(self, number: int) -> JsonObject:
        """Without a link it is a draft, and no no-match case: nobody may have looked."""
        known = self._known(number)
        details = {"meeting_group": known.meeting_group} if known else await self._said(number)
        links, missed = await self._links(number)
        return details | {
            "case_id": f"{details['meeting_group']}-{number}",
            "application_title": self._titles[number],
            "application_id": number,
            "repository_ids": self._repository_ids,
            LABEL_KEYS[EXPECTED]: links,
            "draft": not links,
            "tags": [IMPORTED] * (not known) + [NOT_RECOMMENDED] * bool(missed),
            "labelled_by": LABELLER if links else None,
            LINKS: links,
            **({MISSED_LINKS: missed} if missed else {}),
        }

    async def _said(self, number: int) -> JsonObject:
        details = await self._details_of(number)
        return {
            "meeting_group": f"meeting-{details.meeting_id}",
            "application_reasons": [r.title for r in details.decision_reasons or () if r.title],
            "timeline": list(_timeline(details)),
        }

    async def _links(self, number: int) -> tuple[list[str], list[str]]:
        """All of them, and the new ones that the matcher had not recommended."""
        connected = await self._get(f"applications/{number}/connected-commits", _Links)
        links = _hashes(connected.commits)
        if len(links) < len({commit.commit_hash for commit in connected.commits}):
            self._source.notices.append(f"application {number}: a link has no valid hash")
        # Matching again drops the linked commits from the recommendations, so a link is judged
        # when it is first seen.
        seen = CommitSet(links_of(self._held[number]) if number in self._held else ())
        if not (new := [link for link in links if link not in seen]):
            return links, []
        recommended = await self._get(f"applications/{number}/recommended-commits", list[_Commit])
        found = CommitSet(_hashes(recommended))
        return links, [link for link in new if link not in found]

    async def _get(self, call: str, shape: type[T], *, may_be_missing: bool = False) -> T:
        path = f"/api/{call}"

        async def attempt() -> object:
            try:
                return await self._transport.get(path)
            except AskError as error:
                is_missing = may_be_missing and error.status == HTTPStatus.NOT_FOUND
                raise _GoneError() if is_missing else _own_failure(error) from None

        body = await Attempts(self._retrier, path)(attempt)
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
        untried = self._titles.keys() - self._tried - self._held.keys()
        unfinished = {n for meeting in self._meetings if meeting & untried for n in meeting}
        read = {number: self._read[number] for number in sorted(self._read.keys() - unfinished)}
        meetings = {case["meeting_group"] for case in read.values()}
        is_whole = len(read) == len(self._titles) > 0

        def supersedes(case: Case) -> bool:
            is_ours = has_links(case) and {*case.repository_ids} & {*self._repository_ids}
            is_read = case.meeting_group in meetings or bool(is_whole and is_ours)
            return is_read and case.application_id not in self._titles

        details = msgspec.to_builtins(list(self._details.values()))
        speakers = Speakers({"members": list(self._members), "details": details})
        source = replace(self._source, speakers=speakers, supersedes=supersedes)
        for number, case in read.items():
            keys = [key for key in _STATED if key in case]
            source.offer(f"application {number}", case, keys, singly=case[LINKS])
        return source


def _hashes(commits: Sequence[_Commit]) -> list[str]:
    written = ((commit.commit_hash or "").strip().lower() for commit in commits)
    return list(dict.fromkeys(each for each in written if re.fullmatch(HASH_PATTERN, each)))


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
