"""The part of a response that matchrun keeps in memory."""

import math
import sys
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from matchrun.files import JsonObject
from matchrun.text import printable, shorten

Breakdown = tuple[tuple[str, float], ...]


class Recommendation(NamedTuple):
    commit_hash: str
    """Trimmed and lower-cased; empty when the service gave none."""
    confidence: float | None = None
    subject: str = ""
    breakdown: Breakdown = ()

    def is_confident(self, threshold: float) -> bool:
        """The service returns only what it believes, so no confidence counts as confident."""
        return self.confidence is None or self.confidence >= threshold

    @property
    def short_hash(self) -> str:
        return self.commit_hash[:7] or "(no hash)"


class Answer(NamedTuple):
    """What one asking of one case gave: a ranked list, or an error."""

    recommendations: tuple[Recommendation, ...] = ()
    error: str | None = None
    attempts: int = 1
    latency_ms: float | None = None
    location: int = 0
    """Where the recording holds the whole application."""


def read_recommendations(commits: Iterable[JsonObject | None]) -> tuple[Recommendation, ...]:
    """Read `recommended_commits`. An entry with parts missing keeps its rank."""
    read = []
    for commit in commits:
        get = (commit or {}).get
        named, confidence = get("commit_hash"), get("confidence")
        message, parts = get("commit_message"), get("score_breakdown")
        fields = (
            _hash(named if type(named) is str else str(named or "")),
            confidence
            if type(confidence) is int and 0 <= confidence <= 100
            else _number(confidence),
            _subject(message) if type(message) is str else "",
            _breakdown(parts) if type(parts) is dict else (),
        )
        read.append(tuple.__new__(Recommendation, fields))  # Skips a constructor written in Python.
    return tuple(read)


# The same commits and scores recur across cases, so equal values share one object.
@lru_cache(maxsize=65_536)
def _hash(text: str) -> str:
    return printable(text.strip().lower())


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _subject(message: str) -> str:
    return sys.intern(printable(shorten(message.strip().partition("\n")[0].rstrip(), 200)))


def _breakdown(parts: JsonObject) -> Breakdown:
    return tuple([_part(name, v) for name, v in parts.items() if type(v) in (int, float)])


@lru_cache(maxsize=4096)
def _part(name: str, value: float) -> tuple[str, float]:
    return printable(name), _number(value) or 0.0
