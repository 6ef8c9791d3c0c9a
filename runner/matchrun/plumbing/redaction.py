"""Keeping secrets out of text that is shown or stored."""

import os
import re
from collections.abc import Iterable
from urllib.parse import quote_plus

REDACTED = "[redacted]"

_SHORT_SECRET = 5
_CREDENTIALS = re.compile(r"(?<=://)[^\s/?#]{1,2000}@")
# A password may hold a slash, the scheme may be missing, and a path has its `//` collapsed.
_MISTYPED_CREDENTIALS = re.compile(
    r"(?:(?<=://)|(?<=:/)(?!/))\S{1,2000}@|(?<![^\s'\"(=])[\w.-]+:[^\s/@]+@"
)
_QUERY = re.compile(r"(://?[^\s?]{1,2000}\?)[^\s'\"]+")
_WORD = re.compile(r"[^\s'\"<>()]+")
_ENCODED = re.compile(r"%[0-9a-fA-F]{2}|\?.*=")
_GOOGLE_KEY = re.compile(r"AIza[\w-]{35}")  # Gemini quotes the service's key in some refusals.
_SECRET_VARIABLE = re.compile(r"(GEMINI|GOOGLE)_API_KEY|MATCHRUN_\w*TOKEN", re.IGNORECASE)
_SHORTEST_KEY = 8


def environment_secrets() -> list[str]:
    """The keys and tokens that matchrun may use. A shorter value is a dummy, such as `test`."""
    values = (value for name, value in os.environ.items() if _SECRET_VARIABLE.fullmatch(name))
    return [value.strip() for value in values if len(value) >= _SHORTEST_KEY]


def without_url_secrets(text: str, *, even_mistyped: bool = True) -> str:
    """`text`, less the credentials and the query of any URL in it.

    Looking for mistyped credentials also takes in harmless text, such as `image:1.2@sha256`.
    """
    credentials = _MISTYPED_CREDENTIALS if even_mistyped else _CREDENTIALS
    return _QUERY.sub(rf"\1{REDACTED}", credentials.sub(f"{REDACTED}@", text))


class Redactor:
    """Removes known secrets from text that came from outside. It is false if there are none."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        longest_first = sorted(set(filter(None, secrets)), key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_secret_pattern, longest_first)))
        # No escaping touches letters and digits, so a text without these holds no secret.
        self._cores = [max(re.split("[^A-Za-z0-9]", s), key=len) for s in longest_first]

    def __bool__(self) -> bool:
        return bool(self._cores)

    def __call__(self, text: str) -> str:
        return self._pattern.sub(REDACTED, text) if self.may_find_one_in(text) else text

    def may_find_one_in(self, text: str) -> bool:
        return any(core in text for core in self._cores)

    def message(self, text: str) -> str:
        """An error's text. A word with a query or an escape goes whole: it may wrap a secret."""
        if self:
            text = _WORD.sub(
                lambda word: REDACTED if _ENCODED.search(word[0]) else word[0], self(text)
            )
        return without_url_secrets(_GOOGLE_KEY.sub(REDACTED, text))


def _secret_pattern(secret: str) -> str:
    pattern = "".join(map(_however_escaped, secret))
    if len(secret) >= _SHORT_SECRET:
        return pattern
    # A value as short as "1" would shred every message, so it must stand apart.
    return rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"


def _however_escaped(character: str) -> str:
    """As it is, or as a URL, JSON, a repr, HTML or a header read as Latin-1 would show it."""
    if character.isascii() and character.isalnum():
        return character
    raw = character.encode("utf-8", "replace")
    percent = "".join(f"%(?:25)*{byte:02x}" for byte in raw)
    plain = "|".join(map(re.escape, {character, raw.decode("latin-1"), quote_plus(raw)}))
    return rf"(?i:{percent}|\\{{0,3}}(?:{plain})|\\u{ord(character):04x}|&#?\w{{2,8}};)"
