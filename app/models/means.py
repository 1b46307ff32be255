"""The mean rating of each user, or of each item."""

import numpy as np

from app.kernels.biases import sum_residuals
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers


def owner_means(owners: Indices, counts: Integers, values: Floats) -> Doubles:
    """Each owner's mean value, or the mean of all for one who has none."""
    sums, _ = sum_residuals(owners, owners, values, np.zeros(len(counts)), len(counts))
    return np.where(counts > 0, sums / np.maximum(counts, 1), sums.sum() / len(values))
