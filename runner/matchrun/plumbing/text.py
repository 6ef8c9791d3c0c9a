"""Normalising text for comparison, and making it safe to show."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher

# Control characters, bidirectional overrides, lone surrogates and what XML forbids.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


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


def width(text: str) -> int:
    """In a terminal's columns: a Korean syllable takes two."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def clip(text: str, columns: int) -> str:
    """`shorten`, by width."""
    kept = text[: columns + 1]
    if width(kept) <= columns:
        return text
    while kept and width(kept) >= columns:
        kept = kept[:-1]
    return kept + "…"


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
