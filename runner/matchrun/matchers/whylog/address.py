"""Where a service is, kept apart from the secrets that its URL may carry."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from matchrun.matchers.target import derived_name
from matchrun.matchers.whylog.requests import MATCH_PATH
from matchrun.plumbing.errors import InputError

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
