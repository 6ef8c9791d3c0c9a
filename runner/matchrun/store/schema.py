"""The lines of a snapshot, format 1. docs/formats.md describes them."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, NonNegativeInt, PositiveInt

from matchrun.cases.selection import Selection

FORMAT_VERSION = 1
FORMAT_KEY = "matchrun_snapshot"


def now() -> datetime:
    return datetime.now(UTC)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class Target(Record):
    name: str
    """The target's folder under `results/`."""
    url: str | None = None
    """Without credentials or query. None for the built-in matcher."""
    repository_ids: tuple[int, ...] = ()
    matcher: str | None = None
    """What the built-in matcher indexed, and how it searched."""


class PassOptions(Record):
    """The options that decide whether a case passes."""

    top_k: PositiveInt
    confidence_threshold: int
    fail_on_false_positive: bool
    repeat: PositiveInt
    meeting_id: str | None


class Options(PassOptions):
    protocol: str
    headers_digest: str | None = None

    def for_passing(self) -> PassOptions:
        return PassOptions(**{name: getattr(self, name) for name in PassOptions.model_fields})


class Header(Record):
    matchrun_snapshot: Literal[1] = 1
    tool_version: str
    started_at: AwareDatetime
    target: Target
    options: Options
    label: str | None = None
    selection: Selection = Selection()
    case_count: PositiveInt


class AnswerLine(Record):
    position: NonNegativeInt
    """The case's place in the run, from 0."""
    repeat: PositiveInt
    at: AwareDatetime
    attempts: NonNegativeInt
    latency_ms: float | None
    error: str | None
    application: NonNegativeInt | None
    """Which of the response's applications is the case's."""
    case: dict[str, Any]
    response: Any


class RunSummary(Record):
    total_cases: int
    passed_cases: int
    match_cases: int
    no_match_cases: int
    error_cases: int
    recall_at_k: float
    precision_at_k: float
    mean_reciprocal_rank: float
    no_match_accuracy: float
    false_positive_count: int
    high_confidence_false_positive_count: int
    distractor_hit_count: int
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    retries: int

    def rate(self, metric: str) -> float | None:
        """None where the divisor was 0."""
        defined = {
            "precision_at_k": self.precision_at_k or self.false_positive_count,
            "no_match_accuracy": self.no_match_cases,
        }.get(metric, self.match_cases)
        return float(getattr(self, metric)) if defined else None


class Closing(Record):
    """Repeats what the answers imply, so that listing runs reads two lines of each."""

    finished_at: AwareDatetime
    complete: bool
    summary: RunSummary
    verdict: str
    failing_since: dict[str, str] = {}
    """For each case of the baseline that failed, the run in which it began to."""
