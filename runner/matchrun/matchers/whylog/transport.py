"""One request: paced, bounded in time and size, and failing only with our own errors."""

import time
from codecs import BOM_UTF8
from http import HTTPStatus
from typing import Any

import aiohttp

from matchrun.matchers.failures import AskError, TransientError
from matchrun.matchers.retrying import Retrier
from matchrun.matchers.whylog.connection import Connection
from matchrun.matchers.whylog.failures import describe_body, from_client_error, from_status
from matchrun.plumbing.files import MEGABYTE, JsonObject, json_line
from matchrun.plumbing.strict_json import (
    MAX_DEPTH,
    TOO_DEEP,
    JsonError,
    NotJsonError,
    nested_too_deep,
    parse_json,
)

MAX_RESPONSE_BYTES = 16 * MEGABYTE


class Transport:
    def __init__(self, connection: Connection, retrier: Retrier) -> None:
        self.connection, self.retrier, limits = connection, retrier, retrier.limits
        self._has_answered = False
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=limits["concurrency"], ssl=connection.tls or True),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=limits["timeout"]),
        )

    async def close(self) -> None:
        await self._session.close()

    async def post(self, path: str, request: JsonObject) -> tuple[Any, float]:
        """The parsed body, and the milliseconds that it took."""
        started = await self.retrier.pacer.turn()
        body = await self.send(path, request, started)
        return body, round((time.monotonic() - started) * 1000, 1)

    async def get(self, path: str) -> Any:
        """The parsed body."""
        return await self.send(path, None, await self.retrier.pacer.turn())

    async def send(self, path: str, request: JsonObject | None, started: float) -> Any:
        """The parsed body, for a caller that has had its turn. Without `request` it is a GET."""
        connection = self.connection
        try:
            async with self._session.request(
                "GET" if request is None else "POST",
                connection.address.url(path),
                data=None if request is None else json_line(request),
                # Not the session's defaults, which aiohttp also sends to a proxy in clear.
                headers=connection.headers,
                proxy=connection.proxy,
                allow_redirects=False,
            ) as response:
                raw = await _read_capped(response, path)
        except TimeoutError:
            message = f"{path} timed out after {self.retrier.limits['timeout']:g} s"
            raise TransientError(message, may_land=True) from None
        except aiohttp.ClientError as error:
            raise from_client_error(
                error, has_answered=self._has_answered, has_ca_file=connection.tls is not None
            ) from None

        if response.status >= HTTPStatus.MULTIPLE_CHOICES:
            has_secrets = bool(connection.redact)
            failure = from_status(
                response, raw, path, has_answered=self._has_answered, has_secrets=has_secrets
            )
            failure.status, failure.body = response.status, raw
            self.retrier.heed(failure, started)
            raise failure
        self._has_answered = True
        self.retrier.pacer.speed_up()
        return {} if response.status == HTTPStatus.NO_CONTENT else self._parse(raw, path)

    def _parse(self, raw: bytes, path: str) -> Any:
        try:
            body = parse_json(raw.removeprefix(BOM_UTF8))
        except NotJsonError:
            text = describe_body(raw, has_secrets=bool(self.connection.redact))
            message = f"{path} answered 200, not in JSON: {text}"
            raise TransientError(message, may_land=True) from None
        except JsonError as error:
            raise AskError(f"{path}: {error}") from None
        if raw.count(b"[") + raw.count(b"{") > MAX_DEPTH and nested_too_deep(body):
            raise AskError(f"{path}: {TOO_DEEP}")
        return body


async def _read_capped(response: aiohttp.ClientResponse, path: str) -> bytes:
    chunks, size = [], 0
    while chunk := await response.content.readany():
        size += len(chunk)
        if size > MAX_RESPONSE_BYTES:
            limit = MAX_RESPONSE_BYTES // MEGABYTE
            raise AskError(f"{path} answered with more than the limit of {limit} MB")
        chunks.append(chunk)
    return b"".join(chunks)
