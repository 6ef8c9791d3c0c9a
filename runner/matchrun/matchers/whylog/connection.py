"""How to reach a service: address, credentials, proxy and trust."""

import base64
import hashlib
import ipaddress
import re
import ssl
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from matchrun.matchers.whylog.requests import MATCH_PATH
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import encode
from matchrun.plumbing.redaction import Redactor, environment_secrets
from matchrun.plumbing.version import __version__
from matchrun.runs import derived_name

_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    base: str
    """Scheme, host, port and path prefix: safe to store and to show."""
    scheme: str
    host: str
    port: int
    credentials: tuple[str, str] | None = field(repr=False)
    query: str = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Takes the base URL or the full match URL. An error never quotes it."""
        try:
            parts = urlsplit(url.strip())
            host, port = parts.hostname, parts.port
        except ValueError:
            raise InputError(
                "the URL has no valid host and port; percent-encode any / ? # in a password"
            ) from None
        if parts.scheme not in _DEFAULT_PORTS or not host:
            raise InputError("the URL must start with http:// or https:// and name a host")
        if "@" in parts.path + parts.query + parts.fragment or len(url.split()) > 1:
            raise InputError("the URL holds a space or a stray @; percent-encode it")
        authority = f"[{host}]" if ":" in host else host
        if port not in (None, _DEFAULT_PORTS[parts.scheme]):
            authority += f":{port}"
        prefix = parts.path.rstrip("/").removesuffix(MATCH_PATH)
        credentials = None
        if parts.username or parts.password:
            credentials = unquote(parts.username or ""), unquote(parts.password or "")
        base, port = f"{parts.scheme}://{authority}{prefix}", port or _DEFAULT_PORTS[parts.scheme]
        return cls(base, parts.scheme, host, port, credentials, parts.query)

    def target_name(self, repository_ids: Sequence[int]) -> str:
        """For a target that has no name of its own."""
        return derived_name(self.base.partition("://")[2], self.base, sorted(set(repository_ids)))

    def url(self, path: str) -> str:
        return f"{self.base}{path}?{self.query}" if self.query else self.base + path


def proxy_for(address: Address) -> str | None:
    """The scheme's own variable comes before `all_proxy`. Loopback is never proxied."""
    proxies = getproxies_environment()
    variable = address.scheme if address.scheme in proxies else "all"
    exempt = [entry.strip() for entry in proxies.get("no", "").split(",")]
    if variable not in proxies or _is_exempt(address, ["localhost", "127.0.0.0/8", "::1", *exempt]):
        return None
    proxy = proxies[variable] if "://" in proxies[variable] else f"http://{proxies[variable]}"
    try:
        Address.parse(proxy)
    except InputError as error:
        raise InputError(f"{variable}_proxy: {error}") from None
    return proxy


def _is_exempt(address: Address, entries: list[str]) -> bool:
    host = address.host.rstrip(".")
    for entry in entries:
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    # The standard library knows names, suffixes and ports, but no ranges and no leading `*.`.
    names = ",".join(entry.removeprefix("*.") for entry in entries)
    authority = f"[{host}]:{address.port}" if ":" in host else f"{host}:{address.port}"
    return "*" in entries or bool(proxy_bypass_environment(authority, {"no": names}))


_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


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
        places = [address, Address.parse(self.proxy)] if self.proxy else [address]
        self.redact = Redactor([*secrets_in(places, private.items()), *environment_secrets()])

    def routing_digest(self) -> str | None:
        """Tells whether two runs sent the same headers and query, which may pick a deployment.

        It is slow to compute and too short to give a secret away. Credentials may rotate.
        """
        routing = sorted(item for item in self._private.items() if item[0] != "authorization")
        if not routing and not self.address.query:
            return None
        material, salt = ascii((routing, self.address.query)).encode(), encode(self.address.base)
        return hashlib.scrypt(material, salt=salt, n=1 << 13, r=8, p=1, dklen=3).hex()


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


def secrets_in(addresses: Iterable[Address], headers: Iterable[tuple[str, str]]) -> Iterator[str]:
    """`headers` are pairs of a name in lower case and a value."""
    for header, text in headers:
        yield text
        # An echo may hold just the token of "Bearer token", or one cookie of several.
        yield from re.findall(r"[^\s;,=]{8,}", text)
        yield from text.split()[1:] if header == "authorization" else ()
    for place in addresses:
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
