"""The plan: every choice of a study, fixed before its results are seen."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal, get_args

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

from matchrun.plumbing.errors import InputError, validation_problems
from matchrun.plumbing.files import read_json
from matchrun.plumbing.tables import column_key
from matchrun.plumbing.text import some_of
from matchrun.study.features import SourceFeatures

PAGE_SIZE = 20
FEWEST_GROUPS = 3
"""To train, validate and test on."""

Representation = Literal["fp32", "int8", "ternary_ptq", "ternary_ste"]
REPRESENTATIONS: tuple[Representation, ...] = get_args(Representation)
_Share = Annotated[float, Field(ge=0, le=1)]


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    page_size: int = Field(default=PAGE_SIZE, ge=1, le=1_000_000)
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
    features: Annotated[list[str], Field(min_length=1)] | None = None
    """The columns that a head reads. None stands for all but the `SourceFeatures`."""
    representation: Representation = "fp32"
    """The only one that may be advised, so that no winner is picked by its test results."""
    negligible_saving: float = Field(default=0.02, gt=0, le=1)
    """A share of the pages without the helper that is too small to call the helper for."""

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a repeated seed replicates nothing")
        return seeds

    @field_validator("features")
    @classmethod
    def _as_column_keys(cls, features: list[str] | None) -> list[str] | None:
        keys = features and [column_key(name) for name in features]
        if keys and len(set(keys)) < len(keys):
            raise ValueError("a feature is named twice")
        return keys

    def features_among(self, columns: Collection[str]) -> list[str]:
        """The features that a head reads. Raises `InputError` if `columns` lacks them."""
        chosen = self.features or [name for name in columns if name not in SourceFeatures._fields]
        if not chosen:
            raise InputError(f"{some_of(columns)}: used only if the plan's features name them")
        if lacking := [name for name in chosen if name not in columns]:
            raise InputError(
                f"the plan's features name {some_of(lacking)}, "
                f"but the observations have only {some_of(columns, most=20)}"
            )
        return chosen


def read_plan(path: Path) -> Plan:
    """Raises `InputError` with every key that is unknown or out of range."""
    try:
        return Plan.model_validate(read_json(path))
    except ValidationError as error:
        raise InputError.listing(path, validation_problems(error)) from None
