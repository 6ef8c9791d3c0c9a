"""What to gate: the options, and the limits on metrics among them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated

from pydantic import PlainValidator
from typing_extensions import TypedDict

from matchrun.gate.verdict import Finding, Step, Verdict
from matchrun.options import PathName
from matchrun.plumbing.options import Option
from matchrun.runs import Run
from matchrun.scoring.metrics import METRICS
from matchrun.scoring.outcomes import Outcome
from matchrun.scoring.statistics import percentile
from matchrun.scoring.summary import summarise

_SLACK = 1e-12  # A mean of reciprocal ranks carries rounding error.
_LATENCIES = {"latency_p50_ms": 0.5, "latency_p95_ms": 0.95}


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
    known = [*METRICS, *(_LATENCIES if setting == "max" else ())]
    for name, number in pairs:
        key = str(name).strip()
        if key not in known:
            raise ValueError(f"takes METRIC=VALUE, with one of {', '.join(known)}")
        is_share = setting == "max_drop" or (key in METRICS and METRICS[key].is_rate)
        limit = _limit(key, number, is_share=is_share)
        limits[key] = (max if setting == "min" else min)(limit, limits.get(key, limit))
    return limits


def _limit(key: str, number: object, *, is_share: bool) -> float:
    try:
        limit = float(str(number))
    except ValueError:
        limit = math.nan
    if not 0 <= limit <= (1 if is_share else 1e18):
        wanted = "a number from 0 to 1" if is_share else "a count" if key in METRICS else "a time"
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
        Option(
            "Exit 1 if a metric or a latency is higher.", "METRIC=VALUE", {}, is_repeatable=True
        ),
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


def broken_bounds(run: Run, gated: Sequence[Outcome], bounds: Bounds) -> Iterator[Finding]:
    limits = [("--min", *limit) for limit in bounds["min"].items()]
    limits += [("--max", *limit) for limit in bounds["max"].items()]
    summary = summarise(gated if limits else ())
    for flag, key, limit in limits:
        value = summary.value(METRICS[key]) if key in METRICS else _latency(run, gated, key)
        if value is None:
            why = "has a divisor of 0" if key in METRICS else "was not measured"
            sentence, step = (
                f"{key} {why}, so its bound cannot be applied",
                Step(f"Drop that {flag}"),
            )
            yield Finding("undefined_bound", Verdict.GATE_NOT_APPLIED, sentence, step)
        elif (limit - value if flag == "--min" else value - limit) > _SLACK:
            sentence = f"{key} is {value:.6g}, which breaks {flag} {limit:g}"
            yield Finding("bound", Verdict.FAIL, sentence, Step(f"Fix it, or change that {flag}"))


def _latency(run: Run, gated: Sequence[Outcome], key: str) -> float | None:
    answers = (answer for outcome in gated for answer in run.answers[outcome.case.case_id])
    measured = sorted(answer.latency_ms for answer in answers if answer.latency_ms is not None)
    return percentile(measured, _LATENCIES[key]) if measured else None
