"""One ridge regression whose design matrix has a few dense stretches in each row.

Row n of the matrix X holds features[n, edges[t]:edges[t + 1]] from column places[n, t] on, for
each term t. So a term may have separate weights for each day, say, at no cost per day.
"""

import numpy as np

from app.kernels.shared.arrays import Doubles, Integers
from app.kernels.shared.jit import inline, kernel

# Stop once the squared gradient has shrunk by this much.
_TOLERANCE = 1e-12
_MOST_STEPS = 1000


@inline
def _multiply(features: Doubles, edges: Integers, places: Integers, weights: Doubles) -> Doubles:
    """X·weights"""
    fitted = np.zeros(len(features))
    for t in range(len(edges) - 1):
        first, size = np.uint64(edges[t]), np.uint64(edges[t + 1] - edges[t])
        for n in range(len(features)):
            place, total = np.uint64(places[n, t]), 0.0
            for f in range(size):
                total += features[n, first + f] * weights[place + f]
            fitted[n] += total
    return fitted


@inline
def _add_rows(
    total: Doubles, features: Doubles, edges: Integers, places: Integers, loads: Doubles
) -> None:
    """total += Xᵀ·loads, over as many rows as there are loads."""
    for t in range(len(edges) - 1):
        first, size = np.uint64(edges[t]), np.uint64(edges[t + 1] - edges[t])
        for n in range(len(loads)):
            place, load = np.uint64(places[n, t]), loads[n]
            for f in range(size):
                total[place + f] += load * features[n, first + f]


@inline
def _dot(left: Doubles, right: Doubles) -> float:
    total = 0.0
    for f in range(len(left)):
        total += left[f] * right[f]
    return total


@kernel
def solve_ridge(
    features: Doubles, edges: Integers, places: Integers, size: int, loads: Doubles, observed: int
) -> tuple[Doubles, Doubles]:
    """Solve (OᵀO + I) w = Xᵀ·loads by conjugate gradients, and return w and O·w.

    O is the first `observed` rows of X, and `size` the number of columns.
    """
    seen = features[:observed]
    weights, downhill, direction = np.zeros(size), np.zeros(size), np.zeros(size)
    _add_rows(downhill, features, edges, places, loads)
    previous = steepness = _dot(downhill, downhill)
    enough = steepness * _TOLERANCE
    for _ in range(_MOST_STEPS):
        if steepness <= enough:
            break
        for f in range(size):
            direction[f] = downhill[f] + steepness / previous * direction[f]
        curvature = direction.copy()
        _add_rows(curvature, seen, edges, places, _multiply(seen, edges, places, direction))
        length = steepness / _dot(direction, curvature)
        for f in range(size):
            weights[f] += length * direction[f]
            downhill[f] -= length * curvature[f]
        previous, steepness = steepness, _dot(downhill, downhill)
    return weights, _multiply(seen, edges, places, weights)
