"""Factor matrices laid out for vector instructions.

Rows are padded with zeros to whole cache lines. Kernels learn the width from `lanes`, a tuple
with one element per line: a tuple's length is part of its type, so the compiler sees a constant
and unrolls each loop over factors into a few vector instructions.
"""

import numpy as np

from app.kernels.shared.arrays import Floats
from app.kernels.shared.instructions import prefetch
from app.kernels.shared.jit import inline

Lanes = tuple[int, ...]

LANE = 16
_LINE_BYTES = 64


def padded_width(factors: int) -> int:
    return -(-factors // LANE) * LANE


def zero_factors(rows: int, factors: int) -> Floats:
    """A matrix of zeros whose padded rows each start on a cache line."""
    width = padded_width(factors)
    buffer = np.zeros(rows * width + LANE, np.float32)
    start = -buffer.ctypes.data % _LINE_BYTES // buffer.itemsize
    return buffer[start : start + rows * width].reshape(rows, width)


def lanes_of(factors: Floats) -> Lanes:
    return (0,) * (factors.shape[-1] // LANE)


@inline
def width(lanes: Lanes) -> int:
    return LANE * len(lanes)


@inline
def prefetch_row(factors: Floats, row: int, lanes: Lanes) -> None:
    for f in range(0, width(lanes), LANE):
        prefetch(factors, row * width(lanes) + f)


@inline
def dot(left: Floats, right: Floats, lanes: Lanes) -> np.float32:
    total = np.float32(0)
    for f in range(width(lanes)):
        total += left[f] * right[f]
    return total
