"""What a client sends. Labels have no place in these models, so they cannot be sent."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from matchrun.files import JsonObject

MATCH_PATH = "/api/commit/match"
EMBEDDINGS_PATH = "/api/meeting-analysis/embeddings"
MEETING_ID_PATTERN = r"^[a-zA-Z0-9][a-zA-Z0-9._-]{0,127}$"
MAX_TOP_K = 30
SCRATCH_PREFIX = "matchrun-"

MeetingId = Annotated[str, Field(pattern=MEETING_ID_PATTERN)]


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def body(self) -> bytes:
        return self.model_dump_json().encode()


class Application(Request):
    """One thing that a meeting decided to apply."""

    application_id: int | None = None
    application_title: str
    application_reasons: list[str] = Field(default_factory=list)
    timeline: list[JsonObject] = Field(default_factory=list, exclude_if=lambda items: not items)


class Analysis(Request):
    applications: list[Application] = Field(default_factory=list)


class EmbeddingsRequest(Request):
    """Replaces all that a meeting holds. With no applications, it clears the meeting."""

    meeting_id: MeetingId
    analysis_result: Analysis


class MatchRequest(Request):
    meeting_id: MeetingId
    repository_ids: list[NonNegativeInt] = Field(min_length=1)
    top_k: int = Field(default=5, ge=1, le=MAX_TOP_K)


class InlineRequest(Application):
    repository_ids: list[int]
    top_k: int
