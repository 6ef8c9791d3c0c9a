"""A service on loopback that speaks WhyLog's meeting protocol, and a recorded run as its source."""

import json
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import structs
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from matchrun.answers import Answer, Query
from matchrun.matchers.failures import AskError
from matchrun.matchers.whylog.building import (
    application_json,
    document_id,
    envelope,
    match_response,
)
from matchrun.matchers.whylog.requests import EMBEDDINGS_PATH, MATCH_PATH, MAX_TOP_K
from matchrun.options import MeetingId
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import MEGABYTE, JsonObject, json_line
from matchrun.plumbing.text import normalise

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Backend:
    """What a server answers from."""

    recommend: Callable[[Query], list[JsonObject]]
    """Raises `AskError` where it has nothing true to say."""
    meetings: Mapping[str, Sequence[Query]] = field(default_factory=dict)
    """Those that it holds from the start."""
    notice: str | None = None


class _Application(BaseModel):
    application_id: int | None = None
    application_title: str
    application_reasons: list[str] = []
    timeline: list[JsonObject] = []

    def query(self) -> Query:
        reasons = tuple(filter(None, map(normalise, self.application_reasons)))
        title = normalise(self.application_title)
        return Query(title, reasons, tuple(self.timeline), application_id=self.application_id)


class _Analysis(BaseModel):
    applications: list[_Application] = []


class _EmbeddingsRequest(BaseModel):
    meeting_id: MeetingId
    analysis_result: _Analysis


class _MatchRequest(BaseModel):
    meeting_id: MeetingId
    repository_ids: tuple[NonNegativeInt, ...] = Field(min_length=1)
    top_k: int = Field(default=5, ge=1, le=MAX_TOP_K)


@asynccontextmanager
async def serving(backend: Backend, port: int = 0) -> AsyncIterator[str]:
    """Yields the base URL."""
    meetings = _Meetings(backend)
    app = web.Application(middlewares=[_errors_in_envelopes], client_max_size=16 * MEGABYTE)
    app.router.add_get("/health", _health)
    app.router.add_post(EMBEDDINGS_PATH, meetings.store)
    app.router.add_post(MATCH_PATH, meetings.match)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, HOST, port).start()
        except OSError as error:
            raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
        yield f"http://{HOST}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


class _Meetings:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._held = backend, dict(backend.meetings)

    async def store(self, request: web.Request) -> web.Response:
        sent = _EmbeddingsRequest.model_validate_json(await request.read())
        queries = self._held[sent.meeting_id] = [
            a.query() for a in sent.analysis_result.applications
        ]
        if not queries:
            del self._held[sent.meeting_id]
        documents = [
            {
                "application_id": query.application_id,
                "application_title": query.title,
                "document_id": document_id(sent.meeting_id, index),
                "text": query.title,
            }
            for index, query in enumerate(queries)
        ]
        result = {
            "meeting_id": sent.meeting_id,
            "total_documents": len(documents),
            "document_ids": [document["document_id"] for document in documents],
            "documents": documents,
        }
        return _json(envelope("APPLICATION_EMBEDDING_200", "Stored.", result))

    async def match(self, request: web.Request) -> web.Response:
        sent = _MatchRequest.model_validate_json(await request.read())
        matched = []
        for stored in self._held.get(sent.meeting_id, []):
            query = structs.replace(stored, repository_ids=sent.repository_ids, top_k=sent.top_k)
            try:
                matched.append(application_json(query, self._backend.recommend(query)))
            except AskError as error:
                message = f"No answer for {query.title!r}: {error}."
                return _error(422, message, code="NOT_RECORDED_422")
        notice = self._backend.notice
        return _json(match_response(sent.meeting_id, sent.repository_ids, matched, notice))


async def _health(_request: web.Request) -> web.Response:
    return _json(envelope("SYSTEM_200", "Up.", {"status": "ok"}))


@web.middleware
async def _errors_in_envelopes(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValidationError as error:
        details = json.loads(error.json(include_url=False, include_input=False))
        fields = [detail | {"loc": ["body", *detail["loc"]]} for detail in details]
        return _error(422, "The request is not valid.", fields)
    except web.HTTPException as error:
        return _error(error.status, error.reason)


def _error(status: int, message: str, result: object = None, code: str = "") -> web.Response:
    return _json(envelope(code or f"COMMON_{status}", message, result, success=False), status)


def _json(body: JsonObject, status: int = 200) -> web.Response:
    return web.Response(body=json_line(body), status=status, content_type="application/json")


class Replay:
    """What was not recorded is an error: an empty list would read as a true no-match."""

    def __init__(
        self,
        recorded: Sequence[tuple[Query, Answer]],
        commits_of: Callable[[Answer, Sequence[int]], list[JsonObject]],
    ) -> None:
        """`commits_of` gives an answer's list as the service wrote it, from those repositories."""
        self._commits_of = commits_of
        self._by_title = defaultdict(list)
        for query, answer in recorded:
            self._by_title[query.title].append((query, answer))

    def __call__(self, query: Query) -> list[JsonObject]:
        asked, answer = self._recorded(query)
        wanted = set(query.repository_ids)
        if asked.repository_ids and wanted.isdisjoint(asked.repository_ids):
            return []
        if answer.error is not None:
            raise AskError(f"the recorded run got an error for it: {answer.error}")
        commits = self._commits_of(answer, asked.repository_ids or query.repository_ids)
        was_cut = len(commits) >= asked.top_k
        if not wanted.issuperset(asked.repository_ids):
            commits = [c for c in commits if (c or {}).get("repository_id") in (None, *wanted)]
        if was_cut and len(commits) < query.top_k:
            raise AskError(f"only its first {len(commits)} commits were recorded; lower top_k")
        return commits[: query.top_k]

    def _recorded(self, query: Query) -> tuple[Query, Answer]:
        fitting = self._by_title.get(query.title)
        if not fitting:
            raise AskError("it was not recorded")
        if query.reasons:
            fitting = [found for found in fitting if found[0].reasons == query.reasons]
        if len(fitting) > 1:
            fitting = [
                found for found in fitting if found[0].application_id == query.application_id
            ]
        if not fitting:
            raise AskError("it was not recorded with these reasons and application_id")
        return fitting[0]
