"""The lines of a snapshot. docs/formats.md describes them."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from pydantic import AwareDatetime, Field

from matchrun.plumbing.files import JsonObject
from matchrun.runs import Header, Record
from matchrun.scoring.summary import Ratio, Summary

FORMAT_VERSION = 2
FORMAT_KEY = "matchrun_snapshot"


class AnswerLine(Struct, omit_defaults=True, kw_only=True):
    position: Annotated[int, Meta(ge=0)]
    """The case's place in the run, from 0."""
    repeat: Annotated[int, Meta(ge=1)]
    at: Annotated[datetime, Meta(tz=True)]
    carried: bool = False
    """Whether an earlier run received the answer."""
    meeting: str | None = None
    """A digest of the questions that were sent together, if there were several."""
    summaries: tuple[str, str] | None = None
    attempts: Annotated[int, Meta(ge=0)]
    crash: Annotated[int, Meta(ge=0)] = 0
    crowded_out: bool = False
    latency_ms: float | None
    error: str | None
    application: Annotated[int, Meta(ge=0)] | None
    """Which of the response's applications is the case's."""
    case: JsonObject
    response: Any


class Closing(Record):
    """Repeats what the answers imply, so that listing runs reads two lines of each."""

    finished_at: AwareDatetime
    complete: bool
    summary: dict[str, int | float | None]
    """The counts, the metrics, the latencies and the retries, as `--json` names them."""
    divisors: dict[str, int]
    """Of each metric, and 0 for a count."""
    verdict: str
    failing_since: dict[str, str] = Field(default_factory=dict)
    """For each case of the baseline that failed, the run in which it began to."""

    def scores(self) -> Summary:
        figures = {key: value or 0 for key, value in self.summary.items()}
        counts = ("total_cases", "passed_cases", "match_cases", "error_cases")
        total, passed, matches, errors = (int(figures.get(key, 0)) for key in counts)
        ratios = {
            key: Ratio(figures[key] * (whole or 1), whole)
            for key, whole in self.divisors.items()
            if key in figures
        }
        return Summary(total, passed, matches, errors, ratios)


@dataclass(frozen=True)
class Snapshot:
    """A run's file, by its first and last lines: enough to list it and to choose among runs."""

    path: Path
    header: Header
    closing: Closing | None
    """None while the run is unfinished."""

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def complete(self) -> bool:
        return self.closing is not None and self.closing.complete
