"""What to gate: the options, and the limits on metrics among them."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Annotated, NamedTuple

from pydantic import PlainValidator
from typing_extensions import TypedDict

from matchrun.options import PathName
from matchrun.plumbing.options import Option
from matchrun.scoring.metrics import METRICS, Metric

_SLACK = 1e-12  # A mean of reciprocal ranks carries rounding error.


class Bound(NamedTuple):
    metric: Metric
    limit: float
    is_floor: bool

    def holds_for(self, value: float) -> bool:
        return value >= self.limit - _SLACK if self.is_floor else value <= self.limit + _SLACK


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


ByMetric = Mapping[str, float]


class Bounds(TypedDict, total=False):
    """What to gate."""

    fail_on_failure: Annotated[bool, Option("Exit 1 if any case fails.", is_setting=False)]
    min: Annotated[
        ByMetric,
        PlainValidator(partial(read_limits, setting="min")),
        Option("Exit 1 if a metric is lower.", "METRIC=VALUE", {}, is_repeatable=True),
    ]
    max: Annotated[
        ByMetric,
        PlainValidator(partial(read_limits, setting="max")),
        Option("Exit 1 if a metric is higher.", "METRIC=VALUE", {}, is_repeatable=True),
    ]


class Drops(TypedDict, total=False):
    """What to gate."""

    max_drop: Annotated[
        ByMetric,
        PlainValidator(partial(read_limits, setting="max_drop")),
        Option(
            "The share that a metric may lose. Default: 0.05.",
            "METRIC=SHARE",
            {},
            is_repeatable=True,
        ),
    ]


class Gating(Bounds, Drops, total=False):
    """What to gate."""

    fail_on_regression: Annotated[
        bool, Option("Exit 1 if the run is worse than the baseline.", is_setting=False)
    ]
    baseline: Annotated[PathName | None, Option("A baseline in place of the target's own.", "FILE")]


def floors_and_ceilings(bounds: Bounds) -> list[Bound]:
    floors = [Bound(METRICS[key], limit, True) for key, limit in bounds["min"].items()]
    return floors + [Bound(METRICS[key], limit, False) for key, limit in bounds["max"].items()]
