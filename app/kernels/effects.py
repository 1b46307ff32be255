"""The two passes that refit a bias which rows share: row n gains weights[n] · bias[slots[n]]."""

import numpy as np

from app.kernels.shared.arrays import Floats, Indices
from app.kernels.shared.jit import kernel


@kernel
def sum_by_slot(slots: Indices, weights: Floats, values: Floats, size: int) -> Floats:
    """Each slot's sum of weight × value."""
    sums = np.zeros(size)
    for n in range(len(slots)):
        sums[slots[n]] += weights[n] * values[n]
    return sums.astype(np.float32)


@kernel
def take_away(
    slots: Indices, weights: Floats, biases: Floats, errors: Floats, targets: Floats
) -> None:
    """Subtract what the biases explain from both the errors and the targets."""
    for n in range(len(slots)):
        explained = weights[n] * biases[slots[n]]
        errors[n] -= explained
        targets[n] -= explained
