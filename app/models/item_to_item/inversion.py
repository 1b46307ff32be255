"""Inverting a large positive definite matrix in place, on all threads and with progress.

LAPACK's inverse is one long call on one thread. The block form of the sweep operator (Goodnight,
1979) takes the same n³ operations, nearly all of them in matrix products that run side by side.
Only the lower triangle is read or kept up to date.
"""

from functools import partial

import numpy as np

from app.kernels.shared.arrays import Floats
from app.models.context import Context

BAND = 256


def bands(size: int) -> list[slice]:
    return [slice(first, min(first + BAND, size)) for first in range(0, size, BAND)]


def whole_rows(lower: Floats, band: slice) -> Floats:
    """Rows of the symmetric matrix that has this lower triangle."""
    square = lower[band, band]
    square = np.tril(square) + np.tril(square, -1).T
    return np.hstack((lower[band, : band.start], square, lower[band.stop :, band].T))


def invert(lower: Floats, context: Context) -> None:
    pivots = bands(len(lower))
    for step in context.steps(len(pivots)):
        pivot = pivots[step]
        rows = whole_rows(lower, pivot)
        inverse = np.linalg.inv(rows[:, pivot].astype(np.float64)).astype(np.float32)
        solved = inverse @ rows
        # The longest bands go first, so that the threads end together.
        others = [band for band in reversed(pivots) if band != pivot]
        context.pool.map(partial(_eliminate, lower, rows, solved), others)
        lower[pivot, : pivot.start] = solved[:, : pivot.start]
        lower[pivot.stop :, pivot] = solved[:, pivot.stop :].T
        lower[pivot, pivot] = -inverse
    # Sweeping every pivot leaves the negative of the inverse.
    np.negative(lower, out=lower)


def _eliminate(lower: Floats, rows: Floats, solved: Floats, band: slice) -> None:
    lower[band, : band.stop] -= solved[:, band].T @ rows[:, : band.stop]
