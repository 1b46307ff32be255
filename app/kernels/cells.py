"""Totals of the ratings by class of user and class of item."""

from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.kernels.shared.jit import kernel


@kernel
def sum_cells(
    users: Indices,
    items: Indices,
    values: Floats,
    user_classes: Indices,
    item_classes: Indices,
    sums: Doubles,
    counts: Doubles,
) -> None:
    """Add each row to its cell of `sums` and `counts`."""
    for n in range(len(users)):
        cell = user_classes[users[n]], item_classes[items[n]]
        sums[cell] += values[n]
        counts[cell] += 1
