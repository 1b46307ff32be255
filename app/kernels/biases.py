"""The pass over the ratings that fitting user and item biases needs."""

import numpy as np

from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.kernels.shared.jit import kernel


@kernel
def sum_residuals(
    owners: Indices, others: Indices, values: Floats, explained: Doubles, n_owners: int
) -> tuple[Doubles, float]:
    """Each owner's sum of value − explained[other], and the sum of all their squares."""
    sums = np.zeros(n_owners)
    squares = 0.0
    for n in range(len(owners)):
        residual = values[n] - explained[others[n]]
        sums[owners[n]] += residual
        squares += residual * residual
    return sums, squares
