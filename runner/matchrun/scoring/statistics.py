"""Intervals and paired tests. They inform a reader; no gate looks at them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import NamedTuple

from matchrun.scoring.metrics import Metric, Scale
from matchrun.scoring.outcomes import Outcome

ALPHA = 0.05
ROUNDS = 10_000
SEED = 1729

Interval = tuple[float, float]
PairedRatio = tuple[float, int, float, int]
"""One case's share of a pooled ratio: its old part and whole, then its new part and whole."""


class Resampled(NamedTuple):
    p_value: float
    interval: Interval


def wilson_interval(part: float, whole: int) -> Interval:
    """The 95% Wilson score interval of a rate."""
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    centre = part + z * z / 2
    spread = z * math.sqrt(part * (whole - part) / whole + z * z / 4)
    scale = whole + z * z
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)


def exact_paired_p(lost: int, gained: int) -> float:
    """McNemar's exact test: twice the binomial tail of the rarer direction, at one half."""
    flips = lost + gained
    tail, ways = 0, 1
    for count in range(min(lost, gained) + 1):
        tail += ways
        ways = ways * (flips - count) // (count + 1)
    return min(1.0, 2 * tail / (1 << flips))


def resample(cases: Iterable[PairedRatio]) -> Resampled:
    """A two-sided paired randomization test of new - old, and a paired bootstrap interval.

    Cases that look alike are drawn together, so the work does not grow with their number.
    """
    kinds = Counter(cases)
    if all(kind[:2] == kind[2:] for kind in kinds):
        return Resampled(1.0, (0.0, 0.0))

    import numpy as np  # Slow to import, and most runs change nothing.

    def deltas(totals: np.ndarray) -> np.ndarray:
        ratios: np.ndarray = totals[..., 0::2] / np.maximum(totals[..., 1::2], 1)
        return np.diff(ratios)[..., 0]

    rows = np.array(sorted(kinds), dtype=float)
    counts = np.array([kinds[kind] for kind in sorted(kinds)])
    totals, on_swap = counts @ rows, rows[:, [2, 3, 0, 1]] - rows
    random = np.random.default_rng(SEED)
    swapped, drawn, batch = [], [], 500
    for _ in range(ROUNDS // batch):
        swapped.append(deltas(totals + random.binomial(counts, 0.5, (batch, len(rows))) @ on_swap))
        drawn.append(deltas(random.multinomial(counts.sum(), counts / counts.sum(), batch) @ rows))
    as_extreme = int(np.sum(np.abs(swapped) >= abs(deltas(totals)) - 1e-12))
    low, high = np.quantile(drawn, [ALPHA / 2, 1 - ALPHA / 2])
    return Resampled((as_extreme + 1) / (ROUNDS + 1), (float(low), float(high)))


def percentile(ordered: Sequence[float], share: float) -> float:
    """By nearest rank, so the result is a value that was seen."""
    return ordered[max(0, math.ceil(share * len(ordered)) - 1)]


Pairs = Sequence[tuple[Outcome, Outcome]]
"""The old and the new outcome of each case that two runs share."""


class Flips(NamedTuple):
    lost: int
    gained: int
    p_value: float


def paired_test(metric: Metric, pairs: Pairs) -> Flips | Resampled:
    """The test that suits a rate, over the cases that it covers."""
    shares = [(*metric.share(old.grade), *metric.share(new.grade)) for old, new in pairs]
    if metric.scale is Scale.CASES:
        return _flips((bool(old), bool(new)) for old, _, new, _ in shares)
    # A case that recommends nothing is still a draw, but a mean covers only its own cases.
    return resample(share for share in shares if share[1] or metric.scale is not Scale.MEAN)


def flipped_passes(pairs: Pairs) -> Flips:
    return _flips((old.passed, new.passed) for old, new in pairs)


def _flips(pairs: Iterable[tuple[bool, bool]]) -> Flips:
    moves = [new for old, new in pairs if old != new]
    lost, gained = moves.count(False), moves.count(True)
    return Flips(lost, gained, exact_paired_p(lost, gained))
