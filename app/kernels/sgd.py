"""Stochastic gradient descent on biased factors."""

import numpy as np

from app.kernels.shared.arrays import Floats, Indices
from app.kernels.shared.jit import kernel
from app.kernels.shared.vectors import Lanes, width

# The columns of a side's `terms`, which sit together so that one cache line serves a row.
BIAS, BIAS_PENALTY, FACTOR_PENALTY = range(3)
TERMS = 4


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
) -> float:
    """Take one step per row on target ≈ b_u + b_i + p_u·q_i. Return the sum of squared errors."""
    loss = 0.0
    for n in range(len(users)):
        u, i = users[n], items[n]
        product = np.float32(0)
        for f in range(width(lanes)):
            product += user_factors[u, f] * item_factors[i, f]
        user_bias, item_bias = user_terms[u, BIAS], item_terms[i, BIAS]
        error = targets[n] - user_bias - item_bias - product
        loss += error * error

        user_terms[u, BIAS] += bias_rate * (error - user_terms[u, BIAS_PENALTY] * user_bias)
        item_terms[i, BIAS] += bias_rate * (error - item_terms[i, BIAS_PENALTY] * item_bias)
        step = rate * error
        user_keep = np.float32(1) - rate * user_terms[u, FACTOR_PENALTY]
        item_keep = np.float32(1) - rate * item_terms[i, FACTOR_PENALTY]
        for f in range(width(lanes)):
            p, q = user_factors[u, f], item_factors[i, f]
            user_factors[u, f] = user_keep * p + step * q
            item_factors[i, f] = item_keep * q + step * p
    return loss
