"""What one feature, on its own, tells about where the helper helps."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from matchrun.study.observations import Floats, Integers

SKIPPED_SHARES = (0.1, 0.2)


class Skipping(NamedTuple):
    safest: Literal["highest", "lowest"]
    """The end of the feature's values at which skipping the helper loses less."""
    pages_lost: Mapping[float, float]
    """By the share of questions that is skipped. Negative where skipping saves pages."""


def weighted_auc(values: Floats, saved: Integers) -> float | None:
    """How often a question that the helper helps has a higher value than one that it hurts.

    Each weighs the pages at stake. 0.5 is no signal, and None means that one kind is absent.
    """
    _, level = np.unique(values, return_inverse=True)
    helped = np.bincount(level, np.maximum(saved, 0))
    hurt = np.bincount(level, np.maximum(-saved, 0))
    if not helped.any() or not hurt.any():
        return None
    return float(helped @ (np.cumsum(hurt) - hurt / 2) / (helped.sum() * hurt.sum()))


def skipping(values: Floats, saved: Integers) -> Skipping:
    """The pages lost, against always calling, by skipping the feature's safest questions.

    AUC gives no weight to a question whose pages tie, though those are the ones to skip.
    """
    ends = (
        Skipping("highest", _lost_by_skipping_lowest(-values, saved)),
        Skipping("lowest", _lost_by_skipping_lowest(values, saved)),
    )
    return min(ends, key=lambda end: sum(end.pages_lost.values()))


def _lost_by_skipping_lowest(values: Floats, saved: Integers) -> dict[float, float]:
    # Interpolating within a level counts equal values pro rata, whatever the order of the rows.
    _, level = np.unique(values, return_inverse=True)
    skipped = np.cumsum([0, *np.bincount(level)]) / len(values)
    lost = np.cumsum([0, *np.bincount(level, saved)])
    return {share: float(np.interp(share, skipped, lost)) for share in SKIPPED_SHARES}
