"""A service on loopback that speaks WhyLog's meeting protocol."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from matchrun.errors import InputError
from matchrun.files import MEGABYTE, JsonObject
from matchrun.matchers.whylog.requests import (
    EMBEDDINGS_PATH,
    MATCH_PATH,
    Application,
    EmbeddingsRequest,
    MatchRequest,
)
from matchrun.matchers.whylog.responses import document_id, envelope, match_response
from matchrun.text import normalise

HOST = "127.0.0.1"

Recommend = Callable[[Application, MatchRequest], list[JsonObject]]


class UnanswerableError(Exception):
    """Raised by a `Recommend` that has nothing true to say of an application."""


@asynccontextmanager
async def serving(recommend: Recommend, port: int = 0) -> AsyncIterator[str]:
    """Yields the base URL."""
    meetings = _Meetings(recommend)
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
    def __init__(self, recommend: Recommend) -> None:
        self._recommend = recommend
        self._held: dict[str, list[Application]] = {}

    async def store(self, request: web.Request) -> web.Response:
        sent = EmbeddingsRequest.model_validate_json(await request.read())
        applications = self._held[sent.meeting_id] = sent.analysis_result.applications
        if not applications:
            del self._held[sent.meeting_id]
        documents = [
            _identity(application)
            | {
                "document_id": document_id(sent.meeting_id, i),
                "text": application.application_title,
            }
            for i, application in enumerate(applications)
        ]
        result = {
            "meeting_id": sent.meeting_id,
            "total_documents": len(documents),
            "document_ids": [document["document_id"] for document in documents],
            "documents": documents,
        }
        return web.json_response(envelope("APPLICATION_EMBEDDING_200", "Stored.", result))

    async def match(self, request: web.Request) -> web.Response:
        sent = MatchRequest.model_validate_json(await request.read())
        matched = []
        for application in self._held.get(sent.meeting_id, []):
            try:
                commits = self._recommend(application, sent)
            except UnanswerableError as error:
                message = f"No answer for {application.application_title!r}: {error}."
                return _error(422, message, code="NOT_RECORDED_422")
            matched.append(_identity(application) | {"recommended_commits": commits})
        return web.json_response(match_response(sent.meeting_id, sent.repository_ids, matched))


def _identity(application: Application) -> JsonObject:
    title = normalise(application.application_title)
    return {"application_id": application.application_id, "application_title": title}


async def _health(_request: web.Request) -> web.Response:
    return web.json_response(envelope("SYSTEM_200", "Up.", {"status": "ok"}))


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
    body = envelope(code or f"COMMON_{status}", message, result, success=False)
    return web.json_response(body, status=status)
