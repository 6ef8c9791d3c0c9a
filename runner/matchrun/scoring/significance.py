"""Whether the difference between two runs could be chance."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from matchrun.scoring.metrics import Metric, Scale
from matchrun.scoring.outcomes import Outcome
from matchrun.scoring.statistics import Resampled, exact_paired_p, resample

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
