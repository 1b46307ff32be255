"""Counting which items are met soon after which."""

import numpy as np

from app.kernels.shared.arrays import Floats, Indices, Integers
from app.kernels.shared.heap import replace_worst
from app.kernels.shared.jit import inline, kernel


@inline
def _count(totals: Floats, met: Indices, n_met: int, item: int, amount: np.float32) -> int:
    """Add a positive amount, and list the item if it is new. Return the length of the list."""
    # Writing every time, into the list's spare last place, avoids a branch that is hard to predict.
    met[n_met] = item
    n_met += totals[item] == 0
    totals[item] += amount
    return n_met


@kernel
def strongest_transitions(
    first: int,
    end: int,
    item_starts: Integers,
    places: Indices,
    users: Indices,
    user_starts: Integers,
    timelines: Indices,
    closeness: Floats,
    backward: float,
    source_scales: Floats,
    target_scales: Floats,
    keep: int,
) -> tuple[Integers, Indices, Floats]:
    """The row lengths, targets and weights of the `keep` strongest links from each item in a range.

    `timelines` holds each user's items, latest first, and `places` where in it each item occurs.
    An item met g others later adds closeness[g], and one met as long before `backward` times that.
    """
    n_items, window = len(target_scales), len(closeness)
    keep = min(keep, n_items)
    room = min((end - first) * keep, (item_starts[end] - item_starts[first]) * 2 * window)
    lengths = np.zeros(end - first, np.int64)
    targets, weights = np.zeros(room, np.uint32), np.full(room, -np.inf, np.float32)
    totals, met = np.zeros(n_items, np.float32), np.empty(n_items + 1, np.uint32)
    least = np.float32(1e-20)
    filled = 0
    for item in range(first, end):
        n_met = 0
        for n in range(item_starts[item], item_starts[item + 1]):
            place = np.int64(places[n])
            user = users[place]
            for gap in range(min(window, place - user_starts[user])):
                amount = max(closeness[gap], least)
                n_met = _count(totals, met, n_met, timelines[place - 1 - gap], amount)
            for gap in range(min(window, user_starts[user + 1] - place - 1) if backward else 0):
                amount = max(np.float32(backward) * closeness[gap], least)
                n_met = _count(totals, met, n_met, timelines[place + 1 + gap], amount)

        size = min(keep, n_met)
        best_targets, best_weights = targets[filled:], weights[filled:]
        worst = np.float32(-np.inf)
        for target in met[:n_met]:
            weight = totals[target] * target_scales[target] * source_scales[item]
            totals[target] = 0
            if weight > worst:
                worst = replace_worst(best_targets, best_weights, size, target, weight)
        lengths[item - first] = size
        filled += size
    return lengths, targets[:filled], weights[:filled]
