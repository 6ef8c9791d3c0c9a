"""The plan: every number of a study, fixed before its results are seen."""

from pathlib import Path
from typing import Annotated

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from matchrun.errors import InputError, validation_problems
from matchrun.files import read_json

_Share = Annotated[float, Field(ge=0, le=1)]


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    page_size: int = Field(default=20, ge=1, le=1_000_000)
    seeds: list[NonNegativeInt] = Field(default=[1729, 2718], min_length=1)
    """The first is the primary, and the rest replicate it."""
    initial_deviation: NonNegativeFloat = 0.01
    learning_rate: PositiveFloat = 0.1
    l2: NonNegativeFloat = 0.0001
    batch_size: PositiveInt = 64
    epochs: PositiveInt = 100
    ternary_threshold: NonNegativeFloat = 0.7
    max_call_share: _Share = 0.9
    call_budget: _Share | None = None
    call_penalties: list[NonNegativeFloat] = []

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a repeated seed replicates nothing")
        return seeds


def read_plan(path: Path) -> Plan:
    try:
        return Plan.model_validate(read_json(path))
    except ValidationError as error:
        raise InputError.listing(path, validation_problems(error)) from None
