"""Gemini on loopback. It answers from the cassette, and a recording asks for what that lacks."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from http import HTTPStatus
from typing import Any

import aiohttp
from aiohttp import web

from matchrun.matchers.failures import FatalError, TransientError
from matchrun.matchers.whylog.connection import Connection
from matchrun.matchers.whylog.failures import from_client_error, from_gemini
from matchrun.matchers.whylog.started.cassette import Cassette, Entry, Request, Subject
from matchrun.matchers.whylog.started.process import HOST
from matchrun.plumbing.errors import MatchrunError, NoVerdictError
from matchrun.plumbing.files import MEGABYTE, JsonObject, json_line
from matchrun.plumbing.redaction import Redactor
from matchrun.plumbing.strict_json import JsonError, parse_json
from matchrun.plumbing.text import counted, printable, shorten

GOOGLE = "https://generativelanguage.googleapis.com"

_CALL = re.compile(r"/v1\w*/models/([\w.-]+):(generateContent|batchEmbedContents)")
_KEY_HEADER = "x-goog-api-key"


class RefusedError(Exception):
    """What the service gets in place of an answer. It is never stored."""

    def __init__(self, status: int, body: str, retry_after: float | None = None) -> None:
        super().__init__(_one_line(body))
        self.status, self.body, self.retry_after = status, body, retry_after

    @classmethod
    def saying(cls, status: HTTPStatus, message: str) -> "RefusedError":
        error = {"code": status.value, "message": message, "status": status.name}
        return cls(status, json_line({"error": error}).decode())


class Upstream:
    """The Gemini that a recording asks, with the key that the service sent."""

    def __init__(self, connection: Connection, client: aiohttp.ClientSession) -> None:
        self._connection, self._client = connection, client
        self._has_answered = False

    async def post(self, path: str, body: JsonObject, key: str) -> Any:
        """Raises `NoVerdictError` where no retry would help, since the service hides the cause."""
        connection = self._connection
        try:
            async with self._client.post(
                connection.address.url(path),
                data=json_line(body),
                headers=connection.headers | {_KEY_HEADER: key},
                proxy=connection.proxy,
                allow_redirects=False,
            ) as response:
                raw = await response.read()
        except TimeoutError:
            raise RefusedError.saying(HTTPStatus.GATEWAY_TIMEOUT, "Gemini timed out") from None
        except aiohttp.ClientError as error:
            cause = from_client_error(error, has_answered=self._has_answered, has_ca_file=False)
            if self._has_answered:
                raise RefusedError.saying(HTTPStatus.SERVICE_UNAVAILABLE, str(cause)) from None
            raise NoVerdictError(f"Gemini cannot be reached to record: {cause}") from None
        self._has_answered = True
        if response.status == HTTPStatus.OK:
            try:
                return parse_json(raw)
            except JsonError:
                raise RefusedError.saying(HTTPStatus.BAD_GATEWAY, "not JSON") from None
        # Google quotes the key in some of its errors.
        text = connection.redact(Redactor([key])(raw.decode("utf-8", "replace")))
        if response.status < HTTPStatus.BAD_REQUEST:
            raise NoVerdictError(f"Gemini's address answers {response.status}; use the final URL")
        # In the words of Google's client, which `from_gemini` reads.
        refusal = from_gemini(f"{response.status} {response.reason}. {text.lstrip()}")
        if isinstance(refusal, FatalError):
            raise NoVerdictError(f"the recording stopped: {_one_line(str(refusal))}")
        retry_after = refusal.retry_after if isinstance(refusal, TransientError) else None
        raise RefusedError(response.status, text, retry_after)


class Gemini:
    """`trouble` gets whatever leaves the run without a verdict, even if the service carries on."""

    def __init__(self, cassette: Cassette, upstream: Upstream | None, how_to_record: str) -> None:
        self._cassette, self._upstream, self._how_to_record = cassette, upstream, how_to_record
        self.trouble: asyncio.Future[MatchrunError] = asyncio.get_running_loop().create_future()
        self.is_recording = upstream is not None
        self._subjects: list[Subject] = []
        self.keys: set[str] = set()
        """The API keys that the service has sent, which its log must not show."""
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._last_prompt: dict[Subject | None, Request] = {}
        self._refused: dict[str, RefusedError] = {}
        self.last_refusal: RefusedError | None = None
        """Unless an answer has come since."""

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Yields the base URL."""
        app = web.Application(client_max_size=256 * MEGABYTE)
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, HOST, 0).start()
            yield f"http://{HOST}:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()

    @contextmanager
    def about(self, subjects: Sequence[Subject]) -> Iterator[None]:
        """While the service works on `subjects`."""
        self._subjects += subjects
        try:
            yield
        finally:
            for subject in subjects:
                self._subjects.remove(subject)

    def doubt_last_answer(self, subject: Subject) -> bool:
        """Call it when the service has failed on `subject`.

        True if the last that it got was a written answer, which it may have been unable to read.
        A recording then asks Gemini again.
        """
        request = self._last_prompt.pop(subject, None)
        if request and self._upstream and request in self._cassette:
            self._cassette.set_aside(request)
        return request is not None

    def require_every_answer(self) -> None:
        """A service that does without an answer gives lists that no replay would give."""
        if self._refused:
            raise NoVerdictError(
                f"Gemini left {counted(len(self._refused), 'request')} unanswered, so there is no "
                f"verdict. The rest is kept: run `{self._how_to_record}` again. "
                f"The last error was: {self._refused.popitem()[1]}"
            )

    async def _handle(self, call: web.Request) -> web.Response:
        try:
            return _json(HTTPStatus.OK, json_line(await self._answer(call)).decode())
        except MatchrunError as error:
            if not self.trouble.done():
                self.trouble.set_result(error)
            refused = RefusedError.saying(HTTPStatus.BAD_REQUEST, str(error))  # Never retried.
            return _json(refused.status, refused.body)
        except RefusedError as refused:
            return _json(refused.status, refused.body)

    async def _answer(self, call: web.Request) -> JsonObject:
        key = call.headers.get(_KEY_HEADER) or call.query.get("key", "")
        self.keys.add(key)
        requests = [self._with_its_subject(each) for each in _requests_in(call, await call.read())]
        for request in requests:
            self._last_prompt.pop(request.subject, None)
        by_key = {request.key: request for request in requests}
        async with AsyncExitStack() as held:
            for request_key in sorted(by_key):  # So a text that is asked twice is paid for once.
                await held.enter_async_context(self._locks[request_key])
            if lacking := [each for each in by_key.values() if each not in self._cassette]:
                await self._record(call.path, key, lacking)
        answers = [self._cassette.play(request) for request in requests]
        if requests and requests[0].is_prompt:
            self._last_prompt[requests[0].subject] = requests[0]
            return answers[0]
        return {"embeddings": answers}

    async def _record(self, path: str, key: str, lacking: list[Request]) -> None:
        first = lacking[0]
        if self._upstream is None:
            raise NoVerdictError(self._miss(first))
        body = first.body if first.is_prompt else {"requests": [r.body for r in lacking]}
        try:
            entries = _entries_in(await self._upstream.post(path, body, key), lacking)
        except RefusedError as refused:
            self._refused |= dict.fromkeys((request.key for request in lacking), refused)
            self.last_refusal = refused
            raise
        self.last_refusal = None
        for request, entry in zip(lacking, entries, strict=True):
            self._cassette.keep(request, entry)
            self._refused.pop(request.key, None)

    def _with_its_subject(self, request: Request) -> Request:
        """The only one, or else the one with most of its words in the request."""

        def in_common(subject: Subject) -> int:
            return sum(len(phrase) for phrase in subject.phrases if phrase in request.words)

        likely = self._subjects if len(self._subjects) == 1 else filter(in_common, self._subjects)
        return replace(request, subject=max(likely, key=in_common, default=None))

    def _miss(self, request: Request) -> str:
        folder, why = self._cassette.folder, self._cassette.why_it_lacks(request)
        text = f"the text {shorten(request.words, 60)!r}"
        name = request.subject.name if request.subject else text
        return (
            f"the cassette {folder} has no answer for {printable(name)}: {why}.\n"
            f"Nothing was sent to Gemini. With a key, run `{self._how_to_record}`, "
            f"and commit {folder}."
        )


def _requests_in(call: web.Request, raw: bytes) -> list[Request]:
    """A batch is split, so that a text is found again in any company."""
    try:
        body = parse_json(raw)
    except JsonError:
        body = None
    if (named := _CALL.fullmatch(call.path)) and isinstance(body, dict):
        is_prompt = named[2] == "generateContent"
        bodies, field = ([body], "contents") if is_prompt else (body.get("requests"), "content")
        if isinstance(bodies, list) and all(isinstance(b, dict) and field in b for b in bodies):
            return [Request(named[1], each) for each in bodies]
    raise NoVerdictError(
        f"the service sent Gemini {call.method} {_one_line(call.path)}, which a cassette cannot "
        "hold; it holds well-formed generateContent and batchEmbedContents calls"
    )


def _entries_in(answer: Any, requests: Sequence[Request]) -> list[Entry]:
    try:
        answers = [answer] if requests[0].is_prompt else answer["embeddings"]
        return [Entry.of(request, each) for request, each in zip(requests, answers, strict=True)]
    except (ValueError, LookupError, TypeError):
        empty = f"Gemini's answer is empty: {shorten(json_line(answer).decode(), 200)}"
        raise RefusedError.saying(HTTPStatus.BAD_REQUEST, empty) from None


def _one_line(text: str) -> str:
    return printable(shorten(" ".join(text.split()), 400))


def _json(status: int, text: str) -> web.Response:
    return web.Response(text=text, status=status, content_type="application/json")
