"""One POST: paced, bounded in time and size, and failing only with our own errors."""

import json
import time
from codecs import BOM_UTF8
from typing import Any, NamedTuple

import aiohttp

from matchrun.files import MAX_JSON_DEPTH, MEGABYTE, TOO_DEEP, nested_too_deep
from matchrun.matchers.pacing import Pacer
from matchrun.matchers.whylog.connection import Connection
from matchrun.matchers.whylog.failures import (
    RequestError,
    TransientError,
    from_client_error,
    from_status,
)
from matchrun.matchers.whylog.requests import Request

MAX_RESPONSE_BYTES = 16 * MEGABYTE

_ONE_LINE = bytes.maketrans(b"\r\n", b"  ")


class Received(NamedTuple):
    body: Any
    text: bytes
    """The body as it came, on one line. Storing that spares writing the JSON again."""
    latency_ms: float


class Transport:
    def __init__(
        self, connection: Connection, pacer: Pacer, concurrency: int, timeout: float
    ) -> None:
        self._connection, self._pacer, self._timeout = connection, pacer, timeout
        self._reached = False
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=concurrency, ssl=connection.tls),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=connection.headers,
            proxy=connection.proxy,
            timeout=aiohttp.ClientTimeout(total=timeout),
        )

    async def close(self) -> None:
        await self._session.close()

    async def post(self, path: str, request: Request) -> Received:
        return await self.send(path, request, await self.turn())

    async def turn(self) -> float:
        return await self._pacer.turn()

    async def send(self, path: str, request: Request, started: float) -> Received:
        """`post`, for a caller that has had its turn."""
        url = self._connection.address.url(path)
        try:
            async with self._session.post(
                url, data=request.body(), allow_redirects=False
            ) as response:
                self._reached = True
                raw = await _read_capped(response, path)
        except TimeoutError:
            message = f"{path} timed out after {self._timeout:g} s"
            raise TransientError(message, may_land=True) from None
        except aiohttp.ClientError as error:
            raise from_client_error(error, reached_before=self._reached) from None
        latency_ms = round((time.monotonic() - started) * 1000, 1)

        if response.status >= 300:
            failure = from_status(response, raw, path)
            if isinstance(failure, TransientError) and failure.overload:
                self._pacer.slow_down(started, failure.retry_after)
            raise failure
        self._pacer.speed_up()
        text = b"{}" if response.status == 204 else raw.removeprefix(BOM_UTF8)
        # In valid JSON a line break can only be white space between tokens.
        return Received(_parse(text, path), text.translate(_ONE_LINE), latency_ms)


async def _read_capped(response: aiohttp.ClientResponse, path: str) -> bytes:
    chunks, size = [], 0
    while chunk := await response.content.readany():
        size += len(chunk)
        if size > MAX_RESPONSE_BYTES:
            limit = MAX_RESPONSE_BYTES // MEGABYTE
            raise RequestError(f"{path} answered with more than the limit of {limit} MB")
        chunks.append(chunk)
    return b"".join(chunks)


def _parse(raw: bytes, path: str) -> Any:
    try:
        body = json.loads(raw.decode())
    except RecursionError:
        raise RequestError(f"{path}: {TOO_DEEP}") from None
    except ValueError:
        text = raw.decode("utf-8", "replace").strip() or "an empty body"
        raise TransientError(f"{path} answered 200, not in JSON: {text}", may_land=True) from None
    if raw.count(b"[") + raw.count(b"{") > MAX_JSON_DEPTH and nested_too_deep(body):
        raise RequestError(f"{path}: {TOO_DEEP}")
    return body
