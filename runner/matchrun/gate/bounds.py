"""Limits on metrics: the settings `min`, `max` and `max_drop`."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from matchrun.scoring.metrics import METRICS, Metric

_SLACK = 1e-12  # A mean of reciprocal ranks carries rounding error.


class Bound(NamedTuple):
    metric: Metric
    limit: float
    is_floor: bool

    def holds_for(self, value: float) -> bool:
        return value >= self.limit - _SLACK if self.is_floor else value <= self.limit + _SLACK


class Bounds(BaseModel):
    """Each maps metric keys to numbers. `METRIC=VALUE` texts are read as such a mapping."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    min: dict[str, float] = Field(default_factory=dict)
    max: dict[str, float] = Field(default_factory=dict)
    max_drop: dict[str, float] = Field(default_factory=dict)

    @field_validator("min", "max", "max_drop", mode="before")
    @classmethod
    def _read(cls, given: object, info: ValidationInfo) -> dict[str, float]:
        return read_limits(given, info.field_name or "")

    def floors_and_ceilings(self) -> list[Bound]:
        floors = [Bound(METRICS[key], limit, True) for key, limit in self.min.items()]
        return floors + [Bound(METRICS[key], limit, False) for key, limit in self.max.items()]


def read_limits(given: object, setting: str) -> dict[str, float]:
    """Of two limits on one metric, the stricter holds. Raises `ValueError`."""
    texts = given.split(",") if isinstance(given, str) else given
    if isinstance(texts, list | tuple):
        pairs = [str(text).partition("=")[::2] for text in texts]
    elif isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        raise ValueError("takes METRIC=VALUE")
    limits: dict[str, float] = {}
    for name, number in pairs:
        key = str(name).strip()
        if key not in METRICS:
            raise ValueError(f"takes METRIC=VALUE, with one of {', '.join(METRICS)}")
        limit = _limit(key, number, is_share=METRICS[key].is_rate or setting == "max_drop")
        limits[key] = (max if setting == "min" else min)(limit, limits.get(key, limit))
    return limits


def _limit(key: str, number: object, *, is_share: bool) -> float:
    try:
        limit = float(str(number))
    except ValueError:
        limit = math.nan
    if not 0 <= limit <= (1 if is_share else 1e18):
        wanted = "a number from 0 to 1" if is_share else "a count"
        raise ValueError(f"{key} takes {wanted}, not {number!r}")
    return limit
