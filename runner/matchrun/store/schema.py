"""The lines of a snapshot. docs/formats.md describes them."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from pydantic import AwareDatetime, BaseModel, ConfigDict, PositiveInt

from matchrun.cases.selection import Selection
from matchrun.matchers.target import Target
from matchrun.plumbing.files import JsonObject
from matchrun.scoring.options import Options
from matchrun.scoring.summary import Ratio, Summary

FORMAT_VERSION = 2
FORMAT_KEY = "matchrun_snapshot"


def now() -> datetime:
    return datetime.now(UTC)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class GateOptions(Options):
    """All that decides whether a case passes. A run and its baseline must agree on these."""

    repeat: PositiveInt = 1
    meeting_id: str | None = None


class RunOptions(GateOptions):
    protocol: str
    headers_digest: str | None = None


class Header(Record):
    matchrun_snapshot: Literal[1, 2] = 2
    tool_version: str
    started_at: AwareDatetime
    target: Target
    options: RunOptions
    label: str | None = None
    meta: dict[str, str] = {}
    case_file: str | None = None
    selection: Selection = Selection()
    case_count: PositiveInt

    @property
    def gate_options(self) -> GateOptions:
        return GateOptions.of(self.options)

    def has_the_case_file_of(self, other: "Header") -> bool:
        """A run that does not name its case file may have had any."""
        return self.case_file == other.case_file or None in (self.case_file, other.case_file)

    def is_like(self, other: "Header") -> bool:
        """Whether both are runs of one routine, and neither is a trial beside the other."""
        ours, theirs = (
            (h.target.url, h.target.function, h.target.repository_ids) for h in (self, other)
        )
        same_options = self.gate_options == other.gate_options
        return ours == theirs and same_options and self.has_the_case_file_of(other)


class AnswerLine(Struct, omit_defaults=True, kw_only=True):
    position: Annotated[int, Meta(ge=0)]
    """The case's place in the run, from 0."""
    repeat: Annotated[int, Meta(ge=1)]
    at: Annotated[datetime, Meta(tz=True)]
    carried: bool = False
    """Whether an earlier run received the answer."""
    meeting: str | None = None
    """A digest of the questions that were sent together, if there were several."""
    attempts: Annotated[int, Meta(ge=0)]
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
    failing_since: dict[str, str] = {}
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
