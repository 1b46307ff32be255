"""Means and spreads of ratings and of errors."""

import math

import numpy as np

from app.kernels.biases import sum_residuals
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers

# In standard deviations. One stray rating would otherwise throw its user's factors to infinity.
_TARGET_BOUND = 6
# As a share of the centre. Differences below it are little more than float32's rounding.
_LEAST_UNIT = 1e-5


def owner_means(owners: Indices, counts: Integers, values: Floats) -> Doubles:
    """Each owner's mean value, or the mean of all for one who has none."""
    sums, _ = sum_residuals(owners, owners, values, np.zeros(len(counts)), len(counts))
    return np.where(counts > 0, sums / np.maximum(counts, 1), sums.sum() / len(values))


def rms(errors: Doubles | Floats) -> float | None:
    """The root mean square, if there are any errors."""
    return float(np.sqrt(np.square(errors, dtype=np.float64).mean())) if len(errors) else None


def standardize(values: Floats, centre: float) -> tuple[Floats, float]:
    """Targets of about variance 1, on which one learning rate suits any scale; and their unit."""
    targets = values - np.float32(centre)
    spread = math.sqrt(np.einsum("n,n->", targets, targets, dtype=np.float64) / len(targets))
    unit = max(spread, _LEAST_UNIT * abs(centre)) or 1.0
    targets /= unit
    return np.clip(targets, -_TARGET_BOUND, _TARGET_BOUND, out=targets), unit
