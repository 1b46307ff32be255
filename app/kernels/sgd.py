"""Stochastic gradient descent on biased factors, and on the terms that richer models add.

A term that is None is compiled out, so a model pays only for those that it has.
"""

from typing import NamedTuple

import numpy as np

from app.kernels.shared.arrays import Floats, Indices
from app.kernels.shared.jit import inline, kernel
from app.kernels.shared.vectors import Lanes, width

# The columns of a side's `terms`, which sit together so that one cache line serves a row.
BIAS, BIAS_PENALTY, FACTOR_PENALTY = range(3)
TERMS = 4

# The planes of a tensor's factors: those that meet the users, the items, and both at once.
WITH_USERS, WITH_ITEMS, WITH_BOTH = range(3)
# The planes of its users' and items' factors: those that meet the time, and both other sides.
PAIR, TRIPLE = range(2)


class Variations(NamedTuple):
    """For row n, p_u gains Σ_k weights[n, k] · factors[slots[n, k]]. A slot has one user."""

    slots: Indices
    weights: Floats
    factors: Floats
    penalties: Floats  # one for each slot


class Tensor(NamedTuple):
    """x_u·y_t + s_i·z_t + Σ_f g_uf h_if l_tf, where t = bins[n]. Bin 0 adds nothing."""

    bins: Indices
    user_factors: Floats  # x and g
    item_factors: Floats  # s and h
    time_factors: Floats  # y, z and l
    penalty: np.float32
    time_rate: np.float32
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
    error: np.float32,
    rate: np.float32,
    lanes: Lanes,
) -> None:
    slots, weights, factors, penalties = variations
    for k in range(slots.shape[1]):
        if weights[n, k] != 0:
            slot, step = slots[n, k], rate * error * weights[n, k]
            keep = np.float32(1) - rate * penalties[slot]
            for f in range(width(lanes)):
                factors[slot, f] = keep * factors[slot, f] + step * item_factors[i, f]


@inline
def _score_tensor(tensor: Tensor, n: int, u: int, i: int) -> np.float32:
    bins, users, items, times, _, _, lanes = tensor
    t, total = bins[n], np.float32(0)
    for f in range(width(lanes)):
        total += (
            users[u, PAIR, f] * times[t, WITH_USERS, f]
            + items[i, PAIR, f] * times[t, WITH_ITEMS, f]
            + users[u, TRIPLE, f] * items[i, TRIPLE, f] * times[t, WITH_BOTH, f]
        )
    return total


@inline
def _step_tensor(
    tensor: Tensor, n: int, u: int, i: int, error: np.float32, rate: np.float32
) -> None:
    bins, users, items, times, penalty, time_rate, lanes = tensor
    t = bins[n]
    step, keep = rate * error, np.float32(1) - rate * penalty
    time_step = time_rate * error if t else np.float32(0)
    for f in range(width(lanes)):
        x, g = users[u, PAIR, f], users[u, TRIPLE, f]
        s, h = items[i, PAIR, f], items[i, TRIPLE, f]
        y, z, el = times[t, WITH_USERS, f], times[t, WITH_ITEMS, f], times[t, WITH_BOTH, f]
        users[u, PAIR, f], users[u, TRIPLE, f] = keep * x + step * y, keep * g + step * h * el
        items[i, PAIR, f], items[i, TRIPLE, f] = keep * s + step * z, keep * h + step * g * el
        times[t, WITH_USERS, f] = y + time_step * x
        times[t, WITH_ITEMS, f] = z + time_step * s
        times[t, WITH_BOTH, f] = el + time_step * g * h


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
    tensor: Tensor | None,
    errors: Floats | None,
) -> float:
    """Take one step per row on target ≈ b_u + b_i + p_u·q_i. Return the sum of squared errors.

    The penalty pulls a user's factors toward their row of `anchors`, or else toward zero.
    `errors` receives each row's error, as it was before the row's step.
    """
    variation = np.empty(width(lanes), np.float32)
    loss = 0.0
    for n in range(len(users)):
        u, i = users[n], items[n]
        if variations is not None:
            _sum_variations(variations, n, variation, lanes)
        product = np.float32(0)
        for f in range(width(lanes)):
            p = user_factors[u, f]
            product += (p if variations is None else p + variation[f]) * item_factors[i, f]
        if tensor is not None:
            product += _score_tensor(tensor, n, u, i)
        user_bias, item_bias = user_terms[u, BIAS], item_terms[i, BIAS]
        error = targets[n] - user_bias - item_bias - product
        loss += error * error
        if errors is not None:
            errors[n] = error

        if variations is not None:
            _step_variations(variations, n, item_factors, i, error, rate, lanes)
        if tensor is not None:
            _step_tensor(tensor, n, u, i, error, rate)
        user_terms[u, BIAS] += bias_rate * (error - user_terms[u, BIAS_PENALTY] * user_bias)
        item_terms[i, BIAS] += bias_rate * (error - item_terms[i, BIAS_PENALTY] * item_bias)
        step = rate * error
        pull = rate * user_terms[u, FACTOR_PENALTY]
        user_keep = np.float32(1) - pull
        item_keep = np.float32(1) - rate * item_terms[i, FACTOR_PENALTY]
        for f in range(width(lanes)):
            p, q = user_factors[u, f], item_factors[i, f]
            moved = user_keep * p + step * q
            user_factors[u, f] = moved if anchors is None else moved + pull * anchors[u, f]
            item_factors[i, f] = item_keep * q + step * (
                p if variations is None else p + variation[f]
            )
    return loss
