"""Biases that wander in time: Ornstein-Uhlenbeck paths, with cov(s, t) = a² exp(−|s − t| / τ).

A path is held at knots. `links[k]` is the correlation of knot k with the one before it, and is 0
where a new owner's path begins.
"""

import numpy as np

from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers
from app.kernels.shared.jit import kernel

_ONE = np.float32(1)
_TINY = np.float32(1e-20)


@kernel
def sum_by_knot(knots: Indices, residuals: Floats, weights: Floats, size: int) -> Floats:
    """Two rows: each knot's Σ weight, and its Σ weight × residual."""
    sums = np.zeros((2, size), np.float32)
    for n in range(len(knots)):
        sums[0, knots[n]] += weights[n]
        sums[1, knots[n]] += weights[n] * residuals[n]
    return sums


@kernel
def subtract_by_knot(knots: Indices, changes: Floats, residuals: Floats) -> None:
    for n in range(len(knots)):
        residuals[n] -= changes[knots[n]]


@kernel
def sample_path(
    links: Floats, variance: np.float32, masses: Floats, pulls: Floats, normals: Floats
) -> Floats:
    """Two rows: the mean of N(A⁻¹ pulls, A⁻¹) and a draw from it, for A = cov⁻¹ + diag(masses).

    It filters forward and samples backward (Carter and Kohn, 1994).
    """
    size = len(links)
    paths = np.empty((2, size), np.float32)
    mean = doubt = np.float32(0)
    for k in range(size):
        doubt = variance + links[k] * links[k] * (doubt - variance)
        kept = _ONE / (_ONE + doubt * masses[k])
        mean, doubt = (links[k] * mean + doubt * pulls[k]) * kept, doubt * kept
        paths[0, k], paths[1, k] = mean, doubt
    link = smoothed = drawn = np.float32(0)
    for k in range(size - 1, -1, -1):
        mean, doubt = paths[0, k], paths[1, k]
        fresh = variance * (_ONE - link * link)
        share = doubt / (link * link * doubt + fresh + _TINY)
        smoothed = mean + link * share * (smoothed - link * mean)
        drawn = mean + link * share * (drawn - link * mean) + np.sqrt(share * fresh) * normals[k]
        paths[0, k], paths[1, k], link = smoothed, drawn, links[k]
    return paths


@kernel
def read_paths(
    starts: Integers,
    knot_times: Doubles,
    values: Floats,
    timescales: Doubles,
    variances: Doubles,
    owners: Indices,
    times: Doubles,
) -> Floats:
    """Two rows: the sum of each owner's paths at its time, and the variance that knots speak for.

    `starts` has a row for each timescale. A path fades to 0 away from its knots, and at NaN.
    """
    found = np.zeros((2, len(times)), np.float32)
    for n in range(len(times)):
        for term in range(0 if np.isnan(times[n]) else len(timescales)):
            first, end = starts[term, owners[n]], starts[term, owners[n] + 1]
            after, beyond = first, end
            while after < beyond:
                middle = (after + beyond) // 2
                if knot_times[middle] <= times[n]:
                    after = middle + 1
                else:
                    beyond = middle
            left = right = left_value = right_value = 0.0
            if after > first:
                left = np.exp((knot_times[after - 1] - times[n]) / timescales[term])
                left_value = values[after - 1]
            if after < end:
                right = np.exp((times[n] - knot_times[after]) / timescales[term])
                right_value = values[after]
            apart = max(1 - (left * right) ** 2, 1e-12)
            from_left, from_right = left * (1 - right**2) / apart, right * (1 - left**2) / apart
            found[0, n] += from_left * left_value + from_right * right_value
            found[1, n] += variances[term] * (from_left * left + from_right * right)
    return found


@kernel
def solve_drifting(links: Floats, variances: Doubles, noises: Doubles, columns: Doubles) -> None:
    """Overwrite `columns` with C⁻¹ columns, where C = diag(noises) + the paths' covariances.

    `links` has a row for each path, all on the same knots. C is semiseparable, so it factorises
    as L D Lᵀ in linear time (Foreman-Mackey, Agol, Ambikasaran and Angus, 2017).
    """
    terms, (size, width) = len(variances), columns.shape
    gains, pivots = np.zeros((size, terms)), np.zeros(size)
    known, carried = np.zeros((terms, terms)), np.zeros((terms, width))
    for k in range(size):
        pivots[k] = noises[k]
        for s in range(terms):
            gains[k, s] = variances[s]
            for t in range(terms):
                known[s, t] = known[s, t] * links[s, k] * links[t, k]
                gains[k, s] -= known[s, t]
            pivots[k] += gains[k, s]
            for f in range(width):
                carried[s, f] *= links[s, k]
                columns[k, f] -= carried[s, f]
        for s in range(terms):
            for t in range(terms):
                known[s, t] += gains[k, s] * gains[k, t] / pivots[k]
            for f in range(width):
                carried[s, f] += gains[k, s] * columns[k, f] / pivots[k]
    carried = np.zeros((terms, width))
    for k in range(size - 1, -1, -1):
        for s in range(terms):
            for f in range(width):
                columns[k, f] -= gains[k, s] * carried[s, f]
        for f in range(width):
            columns[k, f] /= pivots[k]
        for s in range(terms):
            for f in range(width):
                carried[s, f] = links[s, k] * (carried[s, f] + columns[k, f])
