"""Stochastic gradient descent on biased factors, and on the terms that richer models add.

A term that is None is compiled out, so a model pays only for those that it has.
"""

from typing import NamedTuple

import numpy as np

from app.kernels.shared.arrays import Floats, Indices
from app.kernels.shared.instructions import prefetch
from app.kernels.shared.jit import inline, kernel
from app.kernels.shared.vectors import Lanes, prefetch_row, width

# The columns of a side's `terms`, which sit together so that one cache line serves a row.
BIAS, BIAS_PENALTY, FACTOR_PENALTY = range(3)
TERMS = 4

# The planes of a tensor's time factors: y, z and l.
WITH_USERS, WITH_ITEMS, WITH_BOTH = range(3)
# Their gradients have a fourth, which sums the squares of what they were multiplied by.
CURVATURE = 3
# The planes of its users' factors, x and g, and of its items', s and h.
PAIR, TRIPLE = range(2)

# A step is too long for the processor to look past, so later rows are fetched by hand.
_AHEAD = 14


class Variations(NamedTuple):
    """For row n, p_u gains Σ_k weights[n, k] · factors[slots[n, k]]. A slot has one user."""

    slots: Indices
    weights: Floats
    factors: Floats
    stiffness: Floats  # each slot's penalty at a step, as a multiple of its user's


class Tensor(NamedTuple):
    """Row n gains x_u·y_t + s_i·z_t + Σ_f g_uf h_if l_tf, where t = bins[n]."""

    bins: Indices
    user_factors: Floats
    item_factors: Floats
    time_factors: Floats
    lanes: Lanes


@inline
def _sum_variations(variations: Variations, n: int, total: Floats, lanes: Lanes) -> None:
    slots, weights, factors, _ = variations
    for f in range(width(lanes)):
        total[f] = 0
    for k in range(slots.shape[1]):
        slot, weight = slots[n, k], weights[n, k]
        if weight != 0:
            for f in range(width(lanes)):
                total[f] += weight * factors[slot, f]


@inline
def _step_variations(
    variations: Variations,
    n: int,
    item_factors: Floats,
    i: int,
    step: np.float32,
    pull: np.float32,
    lanes: Lanes,
) -> None:
    slots, weights, factors, stiffness = variations
    for k in range(slots.shape[1]):
        if weights[n, k] != 0:
            slot, own_step = slots[n, k], step * weights[n, k]
            keep = max(np.float32(1) - pull * stiffness[slot], np.float32(0))
            for f in range(width(lanes)):
                factors[slot, f] = keep * factors[slot, f] + own_step * item_factors[i, f]


@inline
def _score_tensor(tensor: Tensor, n: int, u: int, i: int) -> np.float32:
    bins, users, items, times, lanes = tensor
    t, total = bins[n], np.float32(0)
    for f in range(width(lanes)):
        total += (
            users[u, PAIR, f] * times[t, WITH_USERS, f]
            + items[i, PAIR, f] * times[t, WITH_ITEMS, f]
            + users[u, TRIPLE, f] * items[i, TRIPLE, f] * times[t, WITH_BOTH, f]
        )
    return total


@kernel
def score_tensor(tensor: Tensor, users: Indices, items: Indices) -> Floats:
    scores = np.empty(len(users), np.float32)
    for n in range(len(users)):
        scores[n] = _score_tensor(tensor, n, users[n], items[n])
    return scores


@inline
def _step_tensor(
    tensor: Tensor,
    downhill: Floats,
    n: int,
    u: int,
    i: int,
    error: np.float32,
    rate: np.float32,
    user_keep: np.float32,
    item_keep: np.float32,
) -> None:
    """Every block of rows uses every bin, so the bins' steps are only added up in `downhill`."""
    bins, users, items, times, lanes = tensor
    t, step = bins[n], rate * error
    for f in range(width(lanes)):
        x, g, s, h = users[u, PAIR, f], users[u, TRIPLE, f], items[i, PAIR, f], items[i, TRIPLE, f]
        users[u, PAIR, f] = user_keep * x + step * times[t, WITH_USERS, f]
        items[i, PAIR, f] = item_keep * s + step * times[t, WITH_ITEMS, f]
        users[u, TRIPLE, f] = user_keep * g + step * h * times[t, WITH_BOTH, f]
        items[i, TRIPLE, f] = item_keep * h + step * g * times[t, WITH_BOTH, f]
        downhill[t, WITH_USERS, f] += error * x
        downhill[t, WITH_ITEMS, f] += error * s
        downhill[t, WITH_BOTH, f] += error * g * h
        downhill[t, CURVATURE, f] += x * x + s * s + g * h * g * h


@kernel
def descend(
    users: Indices,
    items: Indices,
    targets: Floats,
    user_factors: Floats,
    item_factors: Floats,
    user_terms: Floats,
    item_terms: Floats,
    rate: np.float32,
    bias_rate: np.float32,
    lanes: Lanes,
    anchors: Floats | None,
    variations: Variations | None,
    tensor: tuple[Tensor, Floats] | None,
    errors: Floats | None,
) -> float:
    """Take one step per row on target ≈ b_u + b_i + p_u·q_i. Return the sum of squared errors.

    The penalty pulls a user's factors toward their row of `anchors`, or else toward zero.
    `tensor` comes with the array that sums the steps of its time factors.
    `errors` receives each row's error, as it was before the row's step.
    """
    variation = np.empty(width(lanes), np.float32)
    loss = 0.0
    for n in range(len(users)):
        later = min(n + _AHEAD, len(users) - 1)
        prefetch_row(user_factors, users[later], lanes)
        prefetch_row(item_factors, items[later], lanes)
        prefetch(user_terms, users[later] * TERMS)
        u, i = users[n], items[n]
        if variations is not None:
            _sum_variations(variations, n, variation, lanes)
        product = np.float32(0)
        for f in range(width(lanes)):
            p = user_factors[u, f]
            product += (p if variations is None else p + variation[f]) * item_factors[i, f]
        if tensor is not None:
            product += _score_tensor(tensor[0], n, u, i)
        user_bias, item_bias = user_terms[u, BIAS], item_terms[i, BIAS]
        error = targets[n] - user_bias - item_bias - product
        loss += error * error
        if errors is not None:
            errors[n] = error

        user_terms[u, BIAS] += bias_rate * (error - user_terms[u, BIAS_PENALTY] * user_bias)
        item_terms[i, BIAS] += bias_rate * (error - item_terms[i, BIAS_PENALTY] * item_bias)
        step = rate * error
        pull = rate * user_terms[u, FACTOR_PENALTY]
        user_keep = np.float32(1) - pull
        item_keep = np.float32(1) - rate * item_terms[i, FACTOR_PENALTY]
        if variations is not None:
            _step_variations(variations, n, item_factors, i, step, pull, lanes)
        if tensor is not None:
            _step_tensor(tensor[0], tensor[1], n, u, i, error, rate, user_keep, item_keep)
        for f in range(width(lanes)):
            p, q = user_factors[u, f], item_factors[i, f]
            moved = user_keep * p + step * q
            user_factors[u, f] = moved if anchors is None else moved + pull * anchors[u, f]
            item_factors[i, f] = item_keep * q + step * (
                p if variations is None else p + variation[f]
            )
    return loss
