"""Dot products of factors, for scoring."""

import numpy as np

from app.kernels.shared.arrays import Floats, Indices
from app.kernels.shared.jit import kernel
from app.kernels.shared.vectors import Lanes, dot


@kernel
def score_items(
    vector: Floats, offset: float, factors: Floats, biases: Floats, items: Indices, lanes: Lanes
) -> Floats:
    """offset + biases[i] + vector·factors[i] for each of the items."""
    scores = np.empty(len(items), np.float32)
    for n in range(len(items)):
        scores[n] = np.float32(offset) + biases[items[n]] + dot(vector, factors[items[n]], lanes)
    return scores


@kernel
def pair_products(
    left: Floats, right: Floats, left_rows: Indices, right_rows: Indices, lanes: Lanes
) -> Floats:
    products = np.empty(len(left_rows), np.float32)
    for n in range(len(left_rows)):
        products[n] = dot(left[left_rows[n]], right[right_rows[n]], lanes)
    return products
