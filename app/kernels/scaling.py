"""Putting different models' scores on one scale."""

import numpy as np

from app.kernels.shared.arrays import Floats
from app.kernels.shared.jit import inline, kernel

# Scores that vary by less than this share of their size differ only by rounding.
_NOISE = np.float32(1e-5)
_TINY = np.float32(1e-18)


@inline
def _inverse_deviation(scores: Floats) -> np.float32:
    """In one pass, about a typical score, so that the two sums do not cancel each other."""
    first, middle, last = scores[0], scores[len(scores) // 2], scores[-1]
    typical = max(min(first, middle), min(max(first, middle), last))
    total = squares = np.float32(0)
    for item in range(len(scores)):
        total += scores[item] - typical
        squares += (scores[item] - typical) * (scores[item] - typical)
    shift = total / len(scores)
    mean, deviation = typical + shift, np.sqrt(np.maximum(squares / len(scores) - shift**2, 0))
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
