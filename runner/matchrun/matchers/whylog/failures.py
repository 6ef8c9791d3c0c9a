"""How a request can fail, and what each kind of failure means for the run."""

import json
import re
import socket
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import aiohttp

from matchrun.matchers.whylog.responses import describe_error

RETRIED_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
MAX_RETRY_AFTER_SECONDS = 120.0

_NAMES_A_QUOTA = re.compile(rb"RESOURCE_EXHAUSTED|quota", re.IGNORECASE)


class RequestError(Exception):
    """Raised as it is, it errors one case and is not retried.

    Its text may quote the service, secrets and all: `MatchService` redacts it on the way out.
    """

    def __init__(self, message: str, *, status: int | None = None, may_land: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.may_land = may_land
        """Whether the service may still act on the request."""


class TransientError(RequestError):
    """Worth another attempt."""

    overload = False
    retry_after: float | None = None


class FatalError(RequestError):
    """No case can succeed, so the run stops."""


class WrongPathError(FatalError):
    """The service has no such call."""


def from_status(response: aiohttp.ClientResponse, body: bytes, path: str) -> RequestError:
    status = response.status
    message = f"HTTP {status} from {path}: {_describe(body) or response.reason}"
    if 300 <= status < 400:
        where = response.headers.get("Location", "another address")
        return FatalError(f"HTTP {status}: {path} redirects to {where}; use the final URL")
    if status in (401, 403, 407):
        return FatalError(f"access was refused; check MATCHRUN_TOKEN and the headers. {message}")
    if status in (404, 405):
        return WrongPathError(f"the path is wrong; check the URL. {message}")
    if status not in RETRIED_STATUSES:
        return RequestError(message, status=status, may_land=status >= 500)

    # WhyLog passes on its model's 429 as a 502. Any other 502 may be a gateway's, which
    # says nothing of what became of the request behind it.
    quota = status == HTTPStatus.BAD_GATEWAY and bool(_NAMES_A_QUOTA.search(body))
    error = TransientError(message, may_land=status not in (429, 500) and not quota)
    error.overload = quota or status in (429, 503)
    error.retry_after = parse_retry_after(response.headers.get("Retry-After"), datetime.now(UTC))
    return error


def from_client_error(error: aiohttp.ClientError, *, reached_before: bool) -> RequestError:
    """Only chosen parts of the error are quoted: its repr holds the request's headers."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            cause = getattr(error.certificate_error, "verify_message", error.certificate_error)
            return FatalError(
                f"the certificate of {error.host} is not trusted ({cause}); "
                "for a private CA, pass --ca-file"
            )
        case aiohttp.ClientSSLError():
            return FatalError(f"TLS with {error.host} failed ({error.os_error}); is it https?")
        case aiohttp.ClientConnectorDNSError():
            hiccup = reached_before and error.os_error.errno == socket.EAI_AGAIN
            kind = TransientError if hiccup else FatalError
            return kind(f"unknown host {error.host}: {error.os_error.strerror}")
        case aiohttp.ClientConnectorError():
            refused = isinstance(error.os_error, ConnectionRefusedError)
            cause = "connection refused" if refused else f"cannot connect ({error.os_error})"
            return TransientError(f"{cause} at {error.host}:{error.port}")
        case aiohttp.ClientHttpProxyError():
            kind = TransientError if error.status in RETRIED_STATUSES else FatalError
            return kind(f"the proxy answered HTTP {error.status}")
        case aiohttp.InvalidURL():
            return FatalError("the URL of the service or of the proxy is not valid")
        case _:
            message = f"the connection was lost or garbled ({type(error).__name__})"
            return TransientError(message, may_land=True)


def parse_retry_after(value: str | None, now: datetime) -> float | None:
    """Seconds to wait, from a number or an HTTP date, capped."""
    if value is None:
        return None
    if re.fullmatch(r"\d+(\.\d+)?", value.strip()):
        seconds = float(value)
    else:
        try:
            moment = parsedate_to_datetime(value)
        except (ValueError, OverflowError):
            return None
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds()
    return min(max(seconds, 0.0), MAX_RETRY_AFTER_SECONDS)


def _describe(body: bytes) -> str:
    try:
        parsed = json.loads(body)
        return describe_error(parsed) if isinstance(parsed, dict) else str(parsed)
    except (ValueError, RecursionError):
        return body.decode("utf-8", "replace").strip()
