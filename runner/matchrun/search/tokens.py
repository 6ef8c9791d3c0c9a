"""Turning text into search terms. No stemming and no stop list."""

import re
import unicodedata
from collections.abc import Callable

_WORD = re.compile(r"[^\W_]+")
_INSIDE_AN_IDENTIFIER = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_HANGUL_OR_NOT = re.compile(r"([가-힣]+)|([^가-힣]+)")


def words(text: str) -> list[str]:
    """Lower-cased runs of letters and digits."""
    return _WORD.findall(unicodedata.normalize("NFC", text).lower())


def split_words(text: str) -> list[str]:
    """`words`, also cut inside identifiers: `parseHTTPServer2Go` is `parse http server2 go`."""
    return words(_INSIDE_AN_IDENTIFIER.sub(" ", text))


def terms(text: str, tokenise: Callable[[str], list[str]] = words) -> list[str]:
    """Tokens, with Hangul as pairs of syllables: only so does `로그에서` meet `로그`."""
    found = []
    for token in tokenise(text):
        if token.isascii():
            found.append(token)
            continue
        for hangul, other in _HANGUL_OR_NOT.findall(token):
            found += [hangul[i : i + 2] for i in range(len(hangul) - 1)] or [hangul or other]
    return found
