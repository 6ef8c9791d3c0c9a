"""What each way in which an HTTP request fails means for the run."""

import re
import socket
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import aiohttp

from matchrun.matchers.failures import AskError, CrashError, FatalError, TransientError
from matchrun.matchers.whylog.responses import describe_error
from matchrun.plumbing.strict_json import JsonError, parse_json

# 520 to 530 are what a CDN answers while it cannot reach the service behind it.
RETRIED_STATUSES = frozenset({408, 429, 500, 502, 503, 504, *range(520, 531)})
MAX_RETRY_AFTER_SECONDS = 120.0

_OWN_ERROR = re.compile(rb'"isSuccess"\s*:\s*false')
# The service passes on the text of Google's client: "429 RESOURCE_EXHAUSTED. {'error': ...}".
_GEMINI_STATUS = re.compile(r"\b(4\d\d) (?:[A-Z_]{8,}\b|[\w ]{1,40}\. \{)")
_BAD_KEY = re.compile(r"API key (not valid|expired)|API_KEY_INVALID|(^|\d{3}:? )GEMINI_API_KEY")
_QUOTA = re.compile(r"RESOURCE_EXHAUSTED|quota", re.IGNORECASE)
_QUOTA_NAME = re.compile(r"quotaId\W+([\w-]{1,100})")
_DAILY = re.compile(r"per[ _]?day", re.IGNORECASE)
_UNPAID = re.compile(r"limit: 0\b|credits are depleted|spending cap")
_RETRY_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")


def from_status(
    response: aiohttp.ClientResponse,
    body: bytes,
    path: str,
    *,
    has_answered: bool,
    has_secrets: bool,
) -> AskError:
    """`has_answered` says whether the service has answered well in this run."""
    status = response.status
    if 300 <= status < 400:
        # The rest of the address may repeat ours, secrets and all, in any encoding.
        origin = re.match(r"https?://[\w.:\[\]-]+(?=[/?#]|$)", response.headers.get("Location", ""))
        where = f"an address at {origin[0]}" if origin else "another address"
        return FatalError(f"HTTP {status}: {path} redirects to {where}; use the final URL")
    message = f"HTTP {status} from {path}: {describe_body(body, has_secrets=has_secrets)}"
    if status in (401, 403, 407):
        return FatalError(f"access was refused; check the token and the headers. {message}")
    retry_after = parse_retry_after(response.headers.get("Retry-After"), datetime.now(UTC))
    if status >= 500 and (failure := from_gemini(message)):
        if isinstance(failure, TransientError):
            failure.retry_after = retry_after or failure.retry_after
        return failure
    if status == HTTPStatus.NOT_FOUND and has_answered:
        return TransientError(message)  # A gateway forgets its routes while it restarts.
    if status in (404, 405):
        return FatalError(f"the path is wrong; check the URL. {message}")
    if status not in RETRIED_STATUSES:
        return AskError(message, may_land=status >= 500)
    if status == HTTPStatus.INTERNAL_SERVER_ERROR and _OWN_ERROR.search(body):
        return CrashError(message, retry_after=retry_after)
    # A gateway's error says nothing of what became of the request behind it.
    may_land, overload = status not in (429, 500), status in (429, 503)
    return TransientError(message, overload=overload, retry_after=retry_after, may_land=may_land)


def from_gemini(text: str) -> AskError | None:
    """What a refusal by Gemini means, in the text of a 5xx or of a failed analyze run.

    None if the text names none. The cause comes first, since a long text is cut before it is shown.
    """
    status = int(found[1]) if (found := _GEMINI_STATUS.search(text)) else None
    if _BAD_KEY.search(text):
        return FatalError(f"the service's Gemini API key is bad or missing. {text}")
    if status in (401, 403):
        return FatalError(f"Gemini refuses the service's API key, which may be revoked. {text}")
    if status == HTTPStatus.NOT_FOUND:
        return FatalError(f"Gemini does not know the service's model, which may be retired. {text}")
    if status and "FAILED_PRECONDITION" in text:
        return FatalError(f"Gemini does not serve the service's region or account. {text}")
    if status == HTTPStatus.TOO_MANY_REQUESTS or (status is None and _QUOTA.search(text)):
        return _from_quota(text)
    if status and status not in (408, 409, 499):
        return AskError(f"Gemini refuses the request. {text}")
    return None


def _from_quota(text: str) -> AskError:
    names = list(dict.fromkeys(_QUOTA_NAME.findall(text)))
    named = f" ({', '.join(list(filter(_DAILY.search, names)) or names)})" if names else ""
    if _UNPAID.search(text):
        return FatalError(f"the service's Gemini plan allows no further call{named}. {text}")
    if _DAILY.search(text):
        return FatalError(f"the service's daily Gemini quota is spent{named}. {text}")
    delay = _RETRY_DELAY.search(text)
    return TransientError(
        f"Gemini's quota is reached{named}. {text}" if names else text,
        overload=True,
        retry_after=parse_retry_after(delay and delay[1], datetime.now(UTC)),
    )


def from_client_error(
    error: aiohttp.ClientError, *, has_answered: bool, has_ca_file: bool
) -> AskError:
    """Only chosen parts of the error are quoted: its repr holds the request's headers."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            cause = getattr(error.certificate_error, "verify_message", error.certificate_error)
            advice = (
                "the CA file must hold its authority, and it must name that host"
                if has_ca_file
                else "for a private CA, pass --ca-file"
            )
            return FatalError(f"the certificate of {error.host} is not trusted ({cause}); {advice}")
        case aiohttp.ClientSSLError():
            return FatalError(f"TLS with {error.host} failed ({error.os_error}); is it https?")
        case aiohttp.ClientConnectorDNSError():
            hiccup = has_answered and error.os_error.errno == socket.EAI_AGAIN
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


def describe_body(body: bytes, *, has_secrets: bool) -> str:
    """A gateway's page is not quoted when there are secrets, which it may echo in any encoding."""
    try:
        if isinstance(parsed := parse_json(body), dict):
            return describe_error(parsed)
    except JsonError:
        pass
    text = body[:10_000].decode("utf-8", "replace").strip()
    return f"{len(body):,} bytes, not shown" if text and has_secrets else text or "an empty body"
