"""Intervals and paired tests. They inform a reader; no gate looks at them.

The cases of a meeting share their words and compete for commits, so they change together. Every
test and interval therefore counts meetings, and a case outside any is a meeting of its own.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple, TypeVar

from matchrun.cases.meetings import meeting_of
from matchrun.scoring.metrics import METRICS, Metric, Scale, Share
from matchrun.scoring.outcomes import Grade, Outcome

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)
FEWEST_MEETINGS = 6
"""So many must change before a test can tell: the least n with 2 / 2**n under `ALPHA`."""
ROUNDS = 10_000
SEED = 1729

Interval = tuple[float, float]
Pairs = Sequence[tuple[Outcome, Outcome]]
"""The old and the new outcome of each case that two runs share."""
PairedShare = tuple[float, ...]
"""One meeting's share of a pooled ratio: its old part and whole, then its new part and whole."""

_Item = TypeVar("_Item")


class Flips(NamedTuple):
    lost: int
    gained: int
    p_value: float
    meetings: int
    """In how many the losses and gains do not cancel. The test knows only of these."""


class Resampled(NamedTuple):
    p_value: float
    interval: Interval


def paired_test(metric: Metric, pairs: Pairs) -> Flips | Resampled:
    """The test that suits a rate, over the cases that it covers."""
    if metric.scale is not Scale.CASES:
        return resampled_change(metric, pairs)
    return flips_of(
        (meeting_of(new.case), bool(metric.share(old.grade)[0]), bool(metric.share(new.grade)[0]))
        for old, new in pairs
        if old.grade is not new.grade
    )


def flipped_passes(pairs: Pairs) -> Flips:
    return flips_of((meeting_of(new.case), old.passed, new.passed) for old, new in pairs)


def flips_of(cases: Iterable[tuple[Hashable, bool, bool]]) -> Flips:
    """From each case's meeting, and whether it was right before and after."""
    moves = [(meeting, 1 if after else -1) for meeting, before, after in cases if before != after]
    nets = [net for own in _by_meeting(moves) if (net := sum(own))]
    gained = sum(move > 0 for _, move in moves)
    return Flips(len(moves) - gained, gained, exact_paired_p(nets), len(nets))


def exact_paired_p(nets: Sequence[int]) -> float:
    """The chance of a sum so far from 0, if each of `nets` is as likely to have the other sign.

    Where each is 1 or -1, this is McNemar's exact test.
    """
    if not (total := sum(nets)):
        return 1.0

    import numpy as np  # Slow to import, and most runs change nothing.

    # The chance of each amount that could go against the majority, up to the one that did.
    chances = np.zeros((sum(map(abs, nets)) - abs(total)) // 2 + 1)
    chances[0] = 1
    for size in map(abs, nets):
        chances[size:] += chances[:-size]
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def resampled_change(metric: Metric, pairs: Pairs) -> Resampled:
    shares = (
        (meeting_of(new.case), (*metric.share(old.grade), *metric.share(new.grade)))
        for old, new in pairs
    )
    return resample(_summed(own) for own in _by_meeting(shares))


def resample(meetings: Iterable[PairedShare]) -> Resampled:
    """A two-sided paired randomization test of new - old, and its 95% interval.

    Each round picks a random half of the meetings. The test swaps their sides. The interval spans
    the changes within those halves, which for a mean are the changes that the test would not
    reject (Hartigan, 1969). Meetings that look alike are drawn together, to save time.
    """
    kinds = Counter(kind for kind in meetings if any(kind))
    if all(kind[:2] == kind[2:] for kind in kinds):
        return Resampled(1.0, (0.0, 0.0))

    import numpy as np

    def change(totals: np.ndarray) -> np.ndarray:
        ratios: np.ndarray = totals[..., 0::2] / np.maximum(totals[..., 1::2], 1)
        return np.diff(ratios)[..., 0]

    rows = np.array(sorted(kinds), dtype=float)
    counts = np.array([kinds[kind] for kind in sorted(kinds)])
    random, batch, alone = np.random.default_rng(SEED), 500, counts == 1
    batches = [
        # A coin is tossed many times faster than a binomial is drawn.
        random.integers(0, 2, (batch, alone.sum()), dtype=bool) @ rows[alone]
        + random.binomial(counts[~alone], 0.5, (batch, (~alone).sum())) @ rows[~alone]
        for _ in range(ROUNDS // batch)
    ]
    totals, halves = counts @ rows, np.concatenate(batches)
    swapped = change(totals - halves + halves[:, [2, 3, 0, 1]])
    as_extreme = int(np.sum(np.abs(swapped) >= abs(change(totals)) - 1e-12))
    # An empty half rules nothing out, so a handful of meetings gets the widest interval.
    within, is_empty = change(halves).round(12) + 0.0, ~halves.any(axis=1)
    low = percentile(np.sort(np.where(is_empty, -1, within)).tolist(), ALPHA / 2)
    high = percentile(np.sort(np.where(is_empty, 1, within)).tolist(), 1 - ALPHA / 2)
    return Resampled((as_extreme + 1) / (ROUNDS + 1), (low, high))


def interval_of_sum(changes: Iterable[tuple[Hashable, float]]) -> Interval:
    """From each case's meeting and change. With d a meeting's: sum(d) +- 1.96 * sqrt(sum(d^2)).

    That is the spread of the sum if each d is as likely to have the other sign. Unlike a
    bootstrap's, it stays wide when only two or three meetings differ.
    """
    nets = [math.fsum(own) for own in _by_meeting(changes)]
    total, margin = math.fsum(nets), Z * math.sqrt(math.fsum(net * net for net in nets))
    return total - margin, total + margin


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction: the i-th smallest of m is multiplied by m - i + 1.

    None ends above 1, or below a smaller one's result. The order is kept.
    """
    corrected, highest = list(p_values), 0.0
    for step, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - step) * p_values[index]))
        corrected[index] = highest
    return corrected


def intervals_of(outcomes: Iterable[Outcome]) -> dict[str, Interval | None]:
    """The 95% interval of each metric that has one, by key. None where the divisor is 0."""
    grades = ((meeting_of(outcome.case), outcome.grade) for outcome in outcomes)
    meetings = Counter(map(tuple, _by_meeting(grades)))
    return {key: _interval(m, meetings) for key, m in METRICS.items() if m.has_interval}


def _interval(metric: Metric, meetings: Mapping[tuple[Grade, ...], int]) -> Interval | None:
    shares = Counter[Share]()
    for grades, count in meetings.items():
        part, whole = _summed(map(metric.share, grades))
        shares[part, int(whole)] += count
    return share_interval(shares)


def share_interval(meetings: Mapping[Share, int]) -> Interval | None:
    """Wilson's interval, for as many independent trials as the meetings are worth.

    `meetings` says how many have each part and whole.
    """
    part = sum(own * count for (own, _), count in meetings.items())
    whole = sum(size * count for (_, size), count in meetings.items())
    if not whole:
        return None
    # The design effect is 1 if the trials are independent, and `most` if a meeting's all agree.
    rate, most = part / whole, sum(size**2 * n for (_, size), n in meetings.items()) / whole
    spread = sum((own - rate * size) ** 2 * n for (own, size), n in meetings.items())
    seen = spread / (part * (1 - rate)) if 0 < rate < 1 else most
    # Few meetings say little about that, so Z^2 more are taken to agree.
    several = sum(count for (_, size), count in meetings.items() if size > 1)
    effect = min(max((several * seen + Z**2 * most) / (several + Z**2), 1), most)
    return wilson_interval(part / effect, whole / effect)


def wilson_interval(part: float, whole: float) -> Interval:
    """The 95% Wilson score interval of a rate."""
    centre = part + Z * Z / 2
    spread = Z * math.sqrt(part * (whole - part) / whole + Z * Z / 4)
    scale = whole + Z * Z
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)


def percentile(ordered: Sequence[float], share: float) -> float:
    """By nearest rank, so the result is a value that was seen."""
    return ordered[max(0, math.ceil(share * len(ordered)) - 1)]


def _by_meeting(items: Iterable[tuple[Hashable, _Item]]) -> Iterable[list[_Item]]:
    meetings = defaultdict(list)
    for meeting, item in items:
        meetings[meeting].append(item)
    return meetings.values()


def _summed(shares: Iterable[Sequence[float]]) -> tuple[float, ...]:
    return tuple(map(math.fsum, zip(*shares, strict=True)))
