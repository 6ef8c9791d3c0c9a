"""Whether the difference between two runs could be chance."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from matchrun.scoring.outcomes import Outcome
from matchrun.scoring.statistics import Resampled, exact_paired_p, resample


class Flips(NamedTuple):
    lost: int
    gained: int
    p_value: float


class Significance(NamedTuple):
    passed: Flips
    recall_at_k: Flips
    mean_reciprocal_rank: Resampled
    precision_at_k: Resampled


def significance(pairs: Sequence[tuple[Outcome, Outcome]]) -> Significance:
    matches = [(old, new) for old, new in pairs if new.case.should_match]
    return Significance(
        _flips((old.passed, new.passed) for old, new in pairs),
        _flips((old.rank is not None, new.rank is not None) for old, new in matches),
        resample((old.reciprocal_rank, 1, new.reciprocal_rank, 1) for old, new in matches),
        resample((*_precision(old), *_precision(new)) for old, new in pairs),
    )


def _flips(pairs: Iterable[tuple[bool, bool]]) -> Flips:
    moves = [new for old, new in pairs if old != new]
    lost, gained = moves.count(False), moves.count(True)
    return Flips(lost, gained, exact_paired_p(lost, gained))


def _precision(outcome: Outcome) -> tuple[int, int]:
    return len(outcome.top) - len(outcome.false_positives), len(outcome.top)
