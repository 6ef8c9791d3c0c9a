"""How hard and how long a matcher is asked."""

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    concurrency: int = Field(default=8, ge=1, le=1000)
    timeout: PositiveFloat = 60
    """Seconds per attempt."""
    retries: NonNegativeInt = 8
    backoff: PositiveFloat = 0.5
    """The first wait, in seconds."""
    rate: PositiveFloat | None = None
    """Requests per second."""
    deadline: PositiveFloat | None = None
    """Seconds for all the asking."""
