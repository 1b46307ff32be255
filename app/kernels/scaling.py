"""Putting different models' scores on one scale."""

import numpy as np

from app.kernels.shared.arrays import Floats
from app.kernels.shared.jit import inline, kernel

# Scores that vary by less than this share of their size differ only by rounding.
_NOISE = np.float32(1e-5)
_TINY = np.float32(1e-18)


@inline
def _inverse_deviation(scores: Floats) -> np.float32:
    total = squares = np.float32(0)
    for item in range(len(scores)):
        total += scores[item]
    mean = total / np.float32(len(scores))
    for item in range(len(scores)):
        squares += (scores[item] - mean) * (scores[item] - mean)
    deviation = np.sqrt(squares / np.float32(len(scores)))
    return np.float32(1 / deviation if deviation > max(_NOISE * abs(mean), _TINY) else 0)


@kernel
def unit_scale(scores: Floats) -> float:
    """The factor that gives the scores a standard deviation of 1, or 0 if they are all alike."""
    return float(_inverse_deviation(scores))


@kernel
def add_scaled(total: Floats, scores: Floats, weight: float) -> None:
    """total += weight · unit_scale(scores) · scores."""
    factor = np.float32(weight) * _inverse_deviation(scores)
    for item in range(len(scores)):
        total[item] += factor * scores[item]
