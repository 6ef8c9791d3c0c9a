"""What a matcher is asked, and what it answers."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from matchrun.plumbing.files import JsonObject

Breakdown = tuple[tuple[str, float], ...]


class Query(Struct, frozen=True):
    """One decision to find commits for. It holds no label.

    `title` and `reasons` are in NFC with white space collapsed. `top_k` commits will count.
    """

    title: str
    reasons: tuple[str, ...] = ()
    timeline: tuple[JsonObject, ...] = ()
    repository_ids: tuple[int, ...] = ()
    top_k: int = 5
    application_id: int | None = None


class Recommendation(Struct, frozen=True, gc=False):
    """One commit of a ranked list.

    `confidence` runs from 0 to 100, and None counts as confident. Reports show `subject`, and
    `breakdown` has the named parts of the score, which `tune` fits.
    """

    commit_hash: str
    confidence: float | None = None
    subject: str = ""
    breakdown: Breakdown = ()

    def is_confident(self, threshold: float) -> bool:
        return self.confidence is None or self.confidence >= threshold

    @property
    def short_hash(self) -> str:
        return self.commit_hash[:7] or "(no hash)"


Fields = frozenset[str]
"""The filled fields of a JSON object, each as `name: type`."""


class Shape(Struct, frozen=True, cache_hash=True):
    """The form of an answer, without its values. Most answers share a few."""

    application: Fields
    in_every: Fields
    """Of its recommendations."""
    in_some: Fields
    repository_ids: frozenset[int]


class Answer(Struct, frozen=True, gc=False):
    """What one asking of one case gave: a ranked list, or an error."""

    recommendations: tuple[Recommendation, ...] = ()
    error: str | None = None
    attempts: int = 1
    meeting: str | None = None
    """A digest of the questions that were sent together, which share their attempts."""
    summaries: tuple[str, str] | None = None
    """Digests of the prompts by which a started service was indexed, and of Gemini's answers."""
    crash: int = 0
    """The spell of the service's own HTTP 500s that hit it last, from 1. It is 0 if none did."""
    crowded_out: bool = False
    """Whether a wider search brought back a right commit that this list has lost."""
    shape: Shape | None = None
    """None where only hashes and confidences were stored, or are needed."""
    latency_ms: float | None = None
    response: Any = None
    """The whole response, until a snapshot has stored it."""
    application: int | None = None
    """Which of the response's applications is the case's."""
    offset: int = 0
    """Where a snapshot stored the response."""
    carried_from: datetime | None = None
    """When an earlier run received it, if this one resumed that run."""
