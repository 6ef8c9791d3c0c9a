"""Telling whether a text names or addresses somebody. In doubt, it does."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

_CREDIT_OR_ADDRESS = re.compile(
    r"""@\w | :// | \bat\ \S+\ dot\b | \bthanks?\b | \bkudos\b | 님
      | \b(?: patch(?:es)? | reported | suggested | contributed | written | reviewed | authored
            | provided | submitted | found | spotted | noticed | tested | acked | off )[\ -]by\b""",
    re.IGNORECASE | re.VERBOSE,
)
_TRAILER_NAME = re.compile(r"(?im)^[\w -]+[ -]by: *([^<\n]+?) *(?:<|$)")
_PLACEHOLDERS = {"admin", "bot", "dev", "github", "root", "test", "ubuntu", "unknown", "user"}


class People:
    def __init__(self, identities: Iterable[str], messages: Sequence[str]) -> None:
        """`identities` are git's names and addresses."""
        names = {name for message in messages for name in _TRAILER_NAME.findall(message)}
        handles: set[str] = set()
        for identity in identities:
            (handles if "@" in identity else names).add(identity.rpartition("@")[0] or identity)
        # Korean joins a particle to a name, so it is no word of its own.
        self._korean = [name for name in names if re.fullmatch("[가-힣]{2,}", name)]
        whole = {tuple(word.lower() for word in _words(name)) for name in names if len(name) >= 3}
        self._whole = {name for name in whole if not _PLACEHOLDERS.issuperset(name)}
        self._lengths = {len(name) for name in self._whole}

        # A part such as Mark may be an ordinary word, which the history then uses in lower case.
        uses = Counter(word for m in messages for word in set(re.findall(r"(?<= )[a-z]+(?= )", m)))
        ordinary = {word for word, count in uses.items() if count >= 2} | _PLACEHOLDERS
        self._parts = {part for name in self._whole for part in name if len(part) >= 3} - ordinary
        self._handles = {h.lower().rpartition("+")[2] for h in handles if len(h) >= 5} - ordinary

    def appear_in(self, text: str) -> bool:
        written = _words(text)
        lower = [word.lower() for word in written]
        phrases = (tuple(lower[i : i + n]) for n in self._lengths for i in range(len(lower)))
        return (
            bool(_CREDIT_OR_ADDRESS.search(text))
            or not self._whole.isdisjoint(phrases)
            or not self._parts.isdisjoint(word.lower() for word in written if word.istitle())
            or not self._handles.isdisjoint(re.findall(r"\w+(?:[.-]\w+)*", text.lower()))
            or any(name in text for name in self._korean)
        )


def _words(text: str) -> list[str]:
    """Without accents, which people drop when they type a name."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", bare)
