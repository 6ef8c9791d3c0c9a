"""Reading the entries of `recommended_commits`."""

import math
import sys
from functools import lru_cache
from typing import Any

from msgspec import Struct, structs

from matchrun.answers import Breakdown, Recommendation
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.text import printable, shorten


class RecommendedCommit(Struct, gc=False):
    """An entry with parts missing or unreadable still keeps its rank."""

    commit_hash: Any = None
    confidence: Any = None
    commit_message: Any = None
    score_breakdown: Any = None


def read_recommendations(commits: list[RecommendedCommit | None]) -> tuple[Recommendation, ...]:
    read = []
    for commit in commits:
        named, confidence, message, parts = structs.astuple(commit or RecommendedCommit())
        is_plain = type(confidence) is int and 0 <= confidence <= 100
        read.append(
            Recommendation(
                _hash(named if type(named) is str else str(named or "")),
                confidence if is_plain else _number(confidence),
                _subject(message) if type(message) is str else "",
                _breakdown(parts) if type(parts) is dict else (),
            )
        )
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
