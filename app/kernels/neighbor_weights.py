"""Stochastic gradient descent on the weights between each item and its neighbours."""

import numpy as np

from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers
from app.kernels.shared.jit import inline, kernel

_Rows = tuple[Integers, Indices, Floats]


@inline
def _gather(
    raters: Indices, shifts: Floats, features: _Rows, slots: Indices, n_neighbors: int
) -> _Rows:
    """A row per rater of their features whose item has a slot. Slots count from 1."""
    starts, items, values = features
    room = 1
    for user in raters:
        room += min(starts[user + 1] - starts[user], n_neighbors)
    ends = np.zeros(len(raters) + 1, np.int64)
    found, found_values = np.empty(room, np.uint32), np.empty(room, np.float32)
    count = np.uint64(0)
    for n, user in enumerate(raters):
        for position in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
            slot = slots[items[position]]
            found[count], found_values[count] = slot - 1, values[position] + shifts[n]
            count += np.uint64(slot > 0)
        ends[n + 1] = count
    return ends, found, found_values


@inline
def _run_epoch(
    examples: _Rows, targets: Floats, weights: Floats, keeps: Floats, rate: np.float32
) -> float:
    starts, slots, values = examples
    loss = 0.0
    for n in range(len(targets)):
        first, end = np.uint64(starts[n]), np.uint64(starts[n + 1])
        error = targets[n]
        for k in range(first, end):
            error -= weights[slots[k]] * values[k]
        loss += error * error
        for k in range(first, end):
            slot = slots[k]
            weights[slot] = keeps[slot] * (weights[slot] + rate * error * values[k])
    return loss


@kernel
def learn_weights(
    graph: _Rows,
    features: _Rows,
    targets: _Rows,
    shifts: Floats,
    first: int,
    end: int,
    rates: Doubles,
    regularization: float,
    prior: float,
) -> float:
    """Fit target_ui ≈ Σ_j w_ij (feature_uj + shift_ui) for items first … end, an epoch per rate.

    The graph's values are w. `features` are by user; `targets` and `shifts` are by item. Items
    share no weight, so each runs all its epochs at once, on examples that are gathered once.
    Returns the sum of the squared errors of all the steps.
    """
    graph_starts, neighbors, weights = graph
    target_starts, raters, target_values = targets
    slots = np.zeros(len(graph_starts) - 1, np.uint32)
    loss = 0.0
    for item in range(first, end):
        edges = slice(graph_starts[item], graph_starts[item + 1])
        rows = slice(target_starts[item], target_starts[item + 1])
        for n, neighbor in enumerate(neighbors[edges]):
            slots[neighbor] = n + 1
        examples = _gather(raters[rows], shifts[rows], features, slots, len(neighbors[edges]))
        for neighbor in neighbors[edges]:
            slots[neighbor] = 0

        # The prior is meant once per weight, so it is spread over the steps that touch it.
        penalties = np.zeros(len(neighbors[edges]), np.float32)
        for slot in examples[1][: examples[0][-1]]:
            penalties[slot] += 1
        for slot in range(len(penalties)):
            penalties[slot] = regularization + prior / max(penalties[slot], 1)
        keeps = np.empty_like(penalties)
        for rate in rates:
            # A proximal step, which unlike 1 − rate · penalty is stable under any penalty.
            for slot in range(len(keeps)):
                keeps[slot] = 1 / (1 + rate * penalties[slot])
            loss += _run_epoch(
                examples, target_values[rows], weights[edges], keeps, np.float32(rate)
            )
    return loss
