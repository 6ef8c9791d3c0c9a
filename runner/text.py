"""Normalising text for comparison, making it safe to show, and redacting secrets."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher
from urllib.parse import quote, quote_plus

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
        shared = sum(b.size for b in SequenceMatcher(None, typed, wanted).get_matching_blocks())
        if max(len(typed), len(wanted)) - shared <= (2 if len(wanted) >= 10 else 1):
            return candidate
    return None


class Redactor:
    """Removes secrets from text that came from outside, in the forms that an echo gives them."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        forms = {
            form
            for secret in secrets
            if secret
            for form in (
                secret,
                quote(secret, safe=""),
                quote_plus(secret),
                repr(secret)[1:-1],
                secret.replace("/", "\\/"),
                secret.replace("\\", "\\\\").replace('"', '\\"'),
                secret.encode().decode("latin-1"),
            )
        }
        # A value as short as "1" would shred every message, so it must stand as a word.
        self._pattern = re.compile(
            "|".join(
                re.escape(form)
                if len(form) >= _SHORT_SECRET
                else rf"(?<!\w){re.escape(form)}(?!\w)"
                for form in sorted(forms, key=len, reverse=True)
            )
        )
        self._forms = forms

    def __bool__(self) -> bool:
        return bool(self._forms)

    def may_find_one_in(self, text: str) -> bool:
        return any(form in text for form in self._forms)

    def __call__(self, text: str) -> str:
        return self._pattern.sub(REDACTED, text) if self._forms else text
