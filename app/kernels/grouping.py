"""Counting, renumbering and sorting by small integer labels."""

import numpy as np

from app.kernels.shared.arrays import Floats, Indices, Integers
from app.kernels.shared.jit import kernel


@kernel
def count_labels(labels: Indices, size: int) -> Integers:
    counts = np.zeros(size, np.int64)
    for label in labels:
        counts[label] += 1
    return counts


@kernel
def renumber(labels: Indices, numbers: Integers) -> None:
    for n in range(len(labels)):
        labels[n] = numbers[labels[n]]


@kernel
def sort_by_label(labels: Indices, starts: Integers) -> Indices:
    """The stable order that puts the rows of label k at starts[k] and onward."""
    free = starts.copy()
    order = np.empty(len(labels), np.uint32)
    for n in range(len(labels)):
        order[free[labels[n]]] = n
        free[labels[n]] += 1
    return order


@kernel
def transpose(
    labels: Indices, starts: Integers, rows: tuple[Indices, Floats], moved: tuple[Indices, Floats]
) -> None:
    """Move two columns into the order of `sort_by_label`, without holding that order."""
    free = starts.copy()
    (owners, values), (moved_owners, moved_values) = rows, moved
    for n in range(len(labels)):
        place = free[labels[n]]
        moved_owners[place], moved_values[place] = owners[n], values[n]
        free[labels[n]] = place + 1
