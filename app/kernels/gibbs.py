"""Gibbs steps for factor matrices, in a basis where the prior of each row is N(0, I).

Steps are over-relaxed (Adler, 1981): x ← m + a (x − m) + √(1 − a²) σ z leaves N(m, σ²) as it is,
and with a < 0 it overshoots the mean, so the chain travels farther and its errors cancel.

The width is not a compile-time constant here: at 16 and 32 the compiler unrolls such loops
instead of vectorising them, and one compiled variant serves every width.
"""

import numpy as np

from app.kernels.shared.arrays import Floats, Indices, Integers
from app.kernels.shared.jit import inline, kernel
from app.kernels.shared.vectors import LANE

_ONE = np.float32(1)


@inline
def _step(
    gradient: np.float32, variance: np.float32, normal: np.float32, carry: np.float32
) -> np.float32:
    """The change in x, given the gradient of its log density and a = `carry`."""
    jitter = np.sqrt((_ONE - carry * carry) * variance) * normal
    return np.float32((_ONE - carry) * gradient * variance + jitter)


@kernel
def sample_rows(
    starts: Integers,
    columns: Indices,
    residuals: Floats,
    weights: Floats,
    design: Floats,
    rows: Floats,
    normals: Floats,
    carry: np.float32,
) -> Floats:
    """Redraw each row x, a coordinate at a time, where rating j is N(x·design[j], 1 / weight).

    `residuals` are kept true. Returns each coordinate's conditional variance.
    """
    width, longest = rows.shape[1], 0
    for row in range(len(rows)):
        longest = max(longest, starts[row + 1] - starts[row])
    # An odd number of cache lines, so that the lines of one column do not evict each other.
    stride = (longest // LANE + 1 | 1) * LANE
    gathered = np.empty((width, stride), np.float32)
    variances = np.empty(rows.shape, np.float32)
    errors, roots = np.empty(stride, np.float32), np.empty(stride, np.float32)
    for row in range(len(rows)):
        start, count = np.uint64(starts[row]), np.uint64(starts[row + 1] - starts[row])
        for n in range(count):
            roots[n] = np.sqrt(weights[start + n])
            errors[n] = roots[n] * residuals[start + n]
        for n in range(count):
            column, root = columns[start + n], roots[n]
            for f in range(width):
                gathered[f, n] = root * design[column, f]
        for f in range(width):
            gradient, precision = -rows[row, f], _ONE
            for n in range(count):
                gradient += gathered[f, n] * errors[n]
                precision += gathered[f, n] * gathered[f, n]
            change = _step(gradient, _ONE / precision, normals[row, f], carry)
            rows[row, f] += change
            variances[row, f] = _ONE / precision
            for n in range(count):
                errors[n] -= change * gathered[f, n]
        for n in range(count):
            residuals[start + n] = errors[n] / roots[n]
    return variances


@kernel
def sample_hints(
    starts: Integers,
    owners: Indices,
    shares: Floats,
    deviations: Floats,
    hints: Floats,
    penalties: Floats,
    stiffness: Floats,
    normals: Floats,
    carry: np.float32,
) -> None:
    """Redraw each hint h_j, which adds shares[o] h_j to the row of each of its owners o.

    Its prior is N(0, 1 / (stiffness[j] penalties)).
    `deviations`, what the hints leave unexplained of each owner's row, are kept true.
    """
    width = hints.shape[1]
    change = np.empty(width, np.float32)
    for hint in range(len(hints)):
        span = range(np.uint64(starts[hint]), np.uint64(starts[hint + 1]))
        mass = np.float32(0)
        for f in range(width):
            change[f] = -stiffness[hint] * penalties[f] * hints[hint, f]
        for n in span:
            owner = owners[n]
            share = shares[owner]
            mass += share * share
            for f in range(width):
                change[f] += share * deviations[owner, f]
        for f in range(width):
            change[f] = _step(
                change[f], _ONE / (mass + stiffness[hint] * penalties[f]), normals[hint, f], carry
            )
            hints[hint, f] += change[f]
        for n in span:
            owner = owners[n]
            share = shares[owner]
            for f in range(width):
                deviations[owner, f] -= share * change[f]
