"""One request: paced, bounded in time and size, and failing only with our own errors."""

import time
from codecs import BOM_UTF8
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import aiohttp

from matchrun.matchers.failures import AskError, TransientError
from matchrun.matchers.retrying import Pacer
from matchrun.matchers.whylog.connection import Connection
from matchrun.matchers.whylog.failures import describe_body, from_client_error, from_status
from matchrun.options import Asking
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

OwnFailure = Callable[[int, bytes], AskError | None]
"""What a status and its body mean to the caller. None leaves them their usual meaning."""


class Transport:
    def __init__(self, connection: Connection, pacer: Pacer, limits: Asking) -> None:
        self.connection, self.pacer, self._timeout = connection, pacer, limits["timeout"]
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
        started = await self.pacer.turn()
        body = await self.send(path, request, started)
        return body, round((time.monotonic() - started) * 1000, 1)

    async def get(self, path: str, own_failure: OwnFailure | None = None) -> Any:
        """The parsed body."""
        return await self.send(path, None, await self.pacer.turn(), own_failure)

    async def send(
        self,
        path: str,
        request: JsonObject | None,
        started: float,
        own_failure: OwnFailure | None = None,
    ) -> Any:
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
            message = f"{path} timed out after {self._timeout:g} s"
            raise TransientError(message, may_land=True) from None
        except aiohttp.ClientError as error:
            raise from_client_error(
                error, has_answered=self._has_answered, has_ca_file=connection.tls is not None
            ) from None

        if response.status >= HTTPStatus.MULTIPLE_CHOICES:
            if own_failure and (own := own_failure(response.status, raw)):
                raise own
            has_secrets = bool(connection.redact)
            failure = from_status(
                response, raw, path, has_answered=self._has_answered, has_secrets=has_secrets
            )
            if isinstance(failure, TransientError) and failure.overload:
                self.pacer.slow_down(started, failure.retry_after)
            raise failure
        self._has_answered = True
        self.pacer.speed_up()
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
