"""Putting rows in the order that stochastic gradient descent visits them."""

import numpy as np

from app.kernels.shared.arrays import Indices, Integers
from app.kernels.shared.jit import kernel

# Knuth's 64-bit linear congruential generator; only the high half of its state is used.
_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)
_HALF = np.uint64(32)


@kernel
def label_tiles(users: Indices, items: Indices, by_user: Indices, by_item: Indices) -> Indices:
    tiles = np.empty(len(users), np.uint32)
    for n in range(len(users)):
        tiles[n] = by_user[users[n]] + by_item[items[n]]
    return tiles


@kernel
def shuffle_tiles(order: Indices, starts: Integers, seed: np.uint64) -> None:
    """Shuffle each stretch of `order` between two consecutive starts (Fisher and Yates)."""
    state = seed
    for tile in range(len(starts) - 1):
        rows = order[starts[tile] : starts[tile + 1]]
        for last in range(len(rows) - 1, 0, -1):
            state = state * _MULTIPLIER + _INCREMENT
            other = ((state >> _HALF) * np.uint64(last + 1)) >> _HALF
            rows[last], rows[other] = rows[other], rows[last]
