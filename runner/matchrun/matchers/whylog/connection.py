"""How to reach a service: address, credentials, proxy and trust."""

import base64
import hashlib
import re
import ssl
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from matchrun import __version__
from matchrun.matchers.whylog.address import Address
from matchrun.matchers.whylog.proxy import proxy_for
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import encode, json_line
from matchrun.plumbing.redaction import REDACTED, Redactor

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

# Scoring reads these. A header's value may happen to equal one, as a release's commit hash would.
_SCORED_KEYS = frozenset({"application_id", "commit_hash", "confidence"})
_SHAPE_KEYS = _SCORED_KEYS | {
    "isSuccess",
    "result",
    "error",
    "errors",
    "applications",
    "application_title",
    "recommended_commits",
}
_LEAST_NUMERIC_SECRET = 100_000  # Smaller numbers are ids and scores.
_HASH_OR_NUMBER = re.compile(r"\s*[0-9a-fA-F.]{1,64}\s*")


class Connection:
    def __init__(
        self,
        address: Address,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        ca_file: Path | None = None,
    ) -> None:
        self.address = address
        self.tls = _trusting(ca_file) if ca_file else None
        self.proxy = proxy_for(address)
        private = self._private = _private_headers(address, token, headers or {})
        self.headers = {"user-agent": f"matchrun/{__version__}", "content-type": "application/json"}
        self.headers |= private
        self.redact = Redactor(_secrets(address, self.proxy, private))

    def routing_digest(self) -> str | None:
        """Tells whether two runs sent the same headers and query, which may pick a deployment.

        It is slow to compute and too short to give a secret away. Credentials may rotate.
        """
        routing = sorted(item for item in self._private.items() if item[0] != "authorization")
        if not routing and not self.address.query:
            return None
        material, salt = ascii((routing, self.address.query)).encode(), encode(self.address.base)
        return hashlib.scrypt(material, salt=salt, n=1 << 13, r=8, p=1, dklen=3).hex()

    def without_secrets(self, body: Any) -> Any:
        """A response as it may be stored. It is `body` itself where that can hold no secret."""
        if self.redact and self.redact.may_find_one_in(json_line(body).decode()):
            return self._redact_json(body)
        return body

    def _redact_json(self, value: Any, key: str | None = None) -> Any:
        if isinstance(value, dict):
            return {
                name if name in _SHAPE_KEYS else self.redact(name): self._redact_json(child, name)
                for name, child in value.items()
            }
        if isinstance(value, list):
            return [self._redact_json(child) for child in value]
        if key in _SCORED_KEYS and _HASH_OR_NUMBER.fullmatch(str(value)):
            return value
        if type(value) is int and value >= _LEAST_NUMERIC_SECRET:
            return value if self.redact(str(value)) == str(value) else REDACTED
        return self.redact(value) if isinstance(value, str) else value


def _private_headers(
    address: Address, token: str | None, headers: Mapping[str, str]
) -> dict[str, str]:
    private = {name.strip().lower(): value.strip() for name, value in headers.items()}
    if sum(map(bool, (token, address.credentials, "authorization" in private))) > 1:
        raise InputError(
            "give only one of a token, an Authorization header and credentials in the URL"
        )
    if token:
        private["authorization"] = f"Bearer {token.strip().removeprefix('Bearer ')}"
    if address.credentials:
        private["authorization"] = f"Basic {_basic(address.credentials)}"
    for name, value in private.items():
        if not _HEADER_NAME.fullmatch(name):
            raise InputError("a header's name is not valid; write it as 'Name: value'")
        if not value.isprintable():
            raise InputError(f"the header {name} holds a line break or a control character")
    return private


def _secrets(address: Address, proxy: str | None, headers: Mapping[str, str]) -> Iterator[str]:
    for value in headers.values():
        yield value
        # An echo may hold just the token of "Bearer token", or one cookie of several.
        yield from re.findall(r"[^\s;,=]{8,}", value)
    yield from headers.get("authorization", "").split()[1:]
    for place in [address, Address.parse(proxy)] if proxy else [address]:
        yield from (value or name for name, value in parse_qsl(place.query, True))
        yield from (pair.partition("=")[2] for pair in place.query.split("&"))  # As it was typed.
        if place.credentials:
            yield from (*place.credentials, _basic(place.credentials))


def _basic(credentials: tuple[str, str]) -> str:
    return base64.b64encode(":".join(credentials).encode()).decode()


def _trusting(ca_file: Path) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(f"{ca_file}: not a readable PEM CA file: {error.strerror}") from None
    # From Python 3.13 this refuses an authority made by a plain `openssl req -x509`.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
