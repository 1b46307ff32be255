"""Dot products of factors, for scoring."""

import numpy as np

from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers, Mask
from app.kernels.shared.heap import drain, replace_worst
from app.kernels.shared.jit import kernel
from app.kernels.shared.vectors import Lanes, dot

# Bounds are widened by this share, so that no rounding lifts a score above its own.
_SLACK = np.float32(1e-4)
_BATCH = 128


@kernel
def score_items(
    vector: Floats, offset: float, factors: Floats, biases: Floats, items: Indices, lanes: Lanes
) -> Floats:
    """offset + biases[i] + vector·factors[i] for each of the items."""
    scores = np.empty(len(items), np.float32)
    for n in range(len(items)):
        scores[n] = np.float32(offset) + biases[items[n]] + dot(vector, factors[items[n]], lanes)
    return scores


@kernel
def pair_products(
    left: Floats, right: Floats, left_rows: Indices, right_rows: Indices, lanes: Lanes
) -> Floats:
    products = np.empty(len(left_rows), np.float32)
    for n in range(len(left_rows)):
        products[n] = dot(left[left_rows[n]], right[right_rows[n]], lanes)
    return products


@kernel
def best_products(
    vector: Floats,
    offset: float,
    factors: Floats,
    biases: Floats,
    order: Indices,
    bounds: tuple[Floats, Floats, Floats],
    allowed: Mask,
    hidden: Indices,
    n: int,
    lanes: Lanes,
) -> tuple[Indices, Floats]:
    """The n best of `score_items`, as `select_best` would find them, without scoring most items.

    By Cauchy-Schwarz no item scores over offset + b_i + ‖vector‖‖q_i‖. `bounds` holds, in `order`,
    ‖q_i‖, b_i and the largest b from i on, by which the search ends early. Unless the order is
    that of falling norm, give +∞ for the last.
    """
    norms, own_biases, later_biases = bounds
    listable = allowed.copy()
    for item in hidden:
        listable[item] = False
    base = np.float32(offset)
    length = np.float32(np.sqrt(dot(vector, vector, lanes))) * (np.float32(1) + _SLACK)
    best_items, best_scores = np.zeros(n, np.uint32), np.full(n, -np.inf, np.float32)
    worst = needed = np.float32(-np.inf)
    hopefuls = np.empty(_BATCH, np.uint32)
    for first in range(0, len(order), _BATCH):
        if length * norms[first] + later_biases[first] < needed:
            break
        span = np.uint64(first), np.uint64(min(first + _BATCH, len(order)))
        # This loop is vectorised, and on a large catalogue it rules out most batches.
        in_reach = np.uint32(0)
        for place in range(*span):
            in_reach |= np.uint32(length * norms[place] + own_biases[place] >= needed)
        if not in_reach:
            continue
        # Sifting a batch with no branch, and scoring it afterwards, lets memory reads overlap.
        count = np.uint64(0)
        for place in range(*span):
            hopefuls[count] = order[place]
            may_win = length * norms[place] + own_biases[place] >= needed
            count += np.uint64(listable[order[place]] & may_win)
        for item in hopefuls[:count]:
            score = base + biases[item] + dot(vector, factors[item], lanes)
            # Items do not come in rising order here, so a tie is settled by hand.
            if score >= worst and (score > worst or item < best_items[0]):
                worst = replace_worst(best_items, best_scores, n, item, score)
                needed = worst - base - _SLACK * (abs(worst) + abs(base))
    found = drain(best_items, best_scores)
    return best_items[:found], best_scores[:found]


@kernel
def best_products_for_each(
    tastes: tuple[Floats, Doubles],
    factors: Floats,
    biases: Floats,
    order: Indices,
    bounds: tuple[Floats, Floats, Floats],
    allowed: Mask,
    hidden: tuple[Integers, Indices],
    best: tuple[Indices, Floats, Integers],
    lanes: Lanes,
) -> None:
    """`best_products` for each vector and offset. `best` gets items, scores and counts."""
    (vectors, offsets), (starts, hidden_items), (items, scores, counts) = tastes, hidden, best
    for row in range(len(vectors)):
        own_items, own_scores = best_products(
            vectors[row], offsets[row], factors, biases, order, bounds, allowed,
            hidden_items[starts[row] : starts[row + 1]], items.shape[1], lanes,
        )  # fmt: skip
        counts[row] = len(own_items)
        for place in range(len(own_items)):
            items[row, place], scores[row, place] = own_items[place], own_scores[place]
