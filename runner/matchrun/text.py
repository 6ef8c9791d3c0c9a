"""Normalising text for comparison, making it safe to show, and redacting secrets."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher
from urllib.parse import quote_plus

REDACTED = "[redacted]"

# Control characters, bidirectional overrides, lone surrogates and what XML forbids.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_SHORT_SECRET = 8


def normalise(text: str) -> str:
    """NFC with whitespace collapsed: the form in which titles are sent and compared."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def printable(text: str) -> str:
    """One line that cannot steer a terminal or break a page."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def counted(number: int, noun: str) -> str:
    """`1 case`, `2,000 cases`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(names: Iterable[str], most: int = 10) -> str:
    """`a, b and 3 more`."""
    listed = list(names)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def likely_meant(key: str, known: Iterable[str]) -> str | None:
    """The known key that `key` misspells: by case or separators, and by a letter or two."""
    typed = re.sub(r"[\W_]", "", key.casefold())
    for candidate in known:
        wanted = candidate.replace("_", "")
        steps = SequenceMatcher(None, typed, wanted).get_opcodes()
        edits = sum(max(b - a, d - c) for kind, a, b, c, d in steps if kind != "equal")
        if edits <= (2 if len(wanted) >= 10 else 1) or sorted(typed) == sorted(wanted):
            return candidate
    return None


class Redactor:
    """Removes secrets from text that came from outside, however an echo escaped them."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        longest_first = sorted(set(filter(None, secrets)), key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_secret_pattern, longest_first)))
        # No escaping touches letters and digits, so a text without these holds no secret.
        self._cores = [max(re.split("[^A-Za-z0-9]", s), key=len) for s in longest_first]

    def __bool__(self) -> bool:
        return bool(self._cores)

    def may_find_one_in(self, text: str) -> bool:
        return any(core in text for core in self._cores)

    def __call__(self, text: str) -> str:
        return self._pattern.sub(REDACTED, text) if self.may_find_one_in(text) else text


def _secret_pattern(secret: str) -> str:
    pattern = "".join(map(_however_escaped, secret))
    # A value as short as "1" would shred every message, so it must stand as a word.
    return pattern if len(secret) >= _SHORT_SECRET else rf"(?<!\w){pattern}(?!\w)"


def _however_escaped(character: str) -> str:
    """As it is, or as a URL, JSON, a repr, HTML or a header read as Latin-1 would show it."""
    if character.isascii() and character.isalnum():
        return character
    raw = character.encode("utf-8", "replace")
    percent = "".join(f"%{byte:02x}" for byte in raw)
    plain = "|".join(map(re.escape, {character, raw.decode("latin-1"), quote_plus(raw)}))
    return rf"(?i:\\{{0,3}}(?:{plain})|{percent}|\\u{ord(character):04x}|&#?\w{{2,8}};)"
