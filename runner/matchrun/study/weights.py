"""The ways to store a head's weights."""

from typing import NamedTuple

import numpy as np

from matchrun.study.observations import Floats


class Weights(NamedTuple):
    codes: Floats
    scale: float = 1.0

    @property
    def values(self) -> Floats:
        return self.codes * self.scale


def as_fp32(weights: Floats) -> Weights:
    return Weights(weights.astype(np.float32).astype(np.float64))


def as_int8(weights: Floats) -> Weights:
    """Halves round away from zero."""
    scale = float(np.abs(weights).max()) / 127 or 1.0
    return Weights(np.sign(weights) * np.floor(np.abs(weights) / scale + 0.5), scale)


def as_ternary(weights: Floats, threshold: float) -> Weights:
    sizes = np.abs(weights)
    scale = float(sizes.sum()) / len(sizes)
    return Weights(np.sign(weights) * (sizes >= threshold * scale), scale)
