"""Weighted ridge regressions, one per row of a sparse matrix, by conjugate gradients."""

import numpy as np

from app.kernels.shared.arrays import Floats, Indices, Integers
from app.kernels.shared.jit import inline, kernel
from app.kernels.shared.vectors import Lanes, dot, prefetch_row, width

# Stop once the squared residual has shrunk by this much: float32 holds no more.
_TOLERANCE = np.float32(1e-12)
_TINY = np.float32(1e-30)
# On large data, neighbours come from memory, so they are asked for this many ahead.
_AHEAD = 24


@inline
def _add_neighbours(
    total: Floats,
    vector: Floats,
    fixed: Floats,
    columns: Indices,
    weights: Floats,
    targets: Floats,
    pull: np.float32,
    lanes: Lanes,
) -> None:
    """total += Σ (w_j y_j·vector − pull t_j) y_j, four at a time to overlap their sums."""
    whole = len(columns) // 4 * 4
    for n in range(0, whole, 4):
        a, b, c, d = columns[n], columns[n + 1], columns[n + 2], columns[n + 3]
        for later in range(n + _AHEAD, n + _AHEAD + 4):
            prefetch_row(fixed, columns[min(later, len(columns) - 1)], lanes)
        at_a = at_b = at_c = at_d = np.float32(0)
        for f in range(width(lanes)):
            at_a += fixed[a, f] * vector[f]
            at_b += fixed[b, f] * vector[f]
            at_c += fixed[c, f] * vector[f]
            at_d += fixed[d, f] * vector[f]
        at_a = weights[n] * at_a - pull * targets[n]
        at_b = weights[n + 1] * at_b - pull * targets[n + 1]
        at_c = weights[n + 2] * at_c - pull * targets[n + 2]
        at_d = weights[n + 3] * at_d - pull * targets[n + 3]
        for f in range(width(lanes)):
            total[f] += (
                at_a * fixed[a, f] + at_b * fixed[b, f] + at_c * fixed[c, f] + at_d * fixed[d, f]
            )
    for n in range(whole, len(columns)):
        a = columns[n]
        at_a = weights[n] * dot(fixed[a], vector, lanes) - pull * targets[n]
        for f in range(width(lanes)):
            total[f] += at_a * fixed[a, f]


@kernel
def solve_rows(
    first: int,
    end: int,
    starts: Integers,
    columns: Indices,
    weights: Floats,
    targets: Floats,
    ridges: Floats,
    diagonal: Floats,
    mean_squares: Floats,
    fixed: Floats,
    solved: Floats,
    steps: int,
    lanes: Lanes,
) -> None:
    """Move each row x of `solved` toward (diag(d) + λI + Σ w_j y_j y_jᵀ) x = Σ t_j y_j.

    j runs over the row's columns, y_j = fixed[j], d is `diagonal` and λ the row's ridge.
    `mean_squares`, the typical y_jf², only preconditions: it changes how fast x converges.
    """
    scratch = np.empty((5, width(lanes)), np.float32)
    base, scaling, gradient = scratch[0], scratch[1], scratch[2]
    direction, curvature = scratch[3], scratch[4]
    for row in range(first, end):
        span = slice(starts[row], starts[row + 1])
        own_columns, own_weights, own_targets = columns[span], weights[span], targets[span]
        for later in range(starts[row + 1], min(starts[row + 1] + _AHEAD, len(columns))):
            prefetch_row(fixed, columns[later], lanes)
        x = solved[row]
        mass = np.float32(0)
        for n in range(len(own_weights)):
            mass += own_weights[n]
        for f in range(width(lanes)):
            base[f] = diagonal[f] + ridges[row]
            scaling[f] = np.float32(1) / (base[f] + mass * mean_squares[f])
            gradient[f] = base[f] * x[f]
            direction[f] = 0
        _add_neighbours(
            gradient, x, fixed, own_columns, own_weights, own_targets, np.float32(1), lanes
        )

        previous = enough = np.float32(0)
        for step in range(steps):
            size = np.float32(0)
            for f in range(width(lanes)):
                size += gradient[f] * scaling[f] * gradient[f]
            if step == 0:
                previous, enough = size, max(size * _TOLERANCE, _TINY)
            if size <= enough:
                break
            carried, previous = size / previous, size
            for f in range(width(lanes)):
                direction[f] = carried * direction[f] - scaling[f] * gradient[f]
                curvature[f] = base[f] * direction[f]
            _add_neighbours(
                curvature, direction, fixed, own_columns, own_weights, own_targets,
                np.float32(0), lanes,
            )  # fmt: skip
            length = size / dot(direction, curvature, lanes)
            for f in range(width(lanes)):
                x[f] += length * direction[f]
                gradient[f] += length * curvature[f]
