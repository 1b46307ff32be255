"""Picking the best few of many scores."""

import numpy as np

from app.kernels.shared.arrays import Floats, Indices, Mask
from app.kernels.shared.heap import drain, replace_worst
from app.kernels.shared.jit import kernel


@kernel
def select_best(scores: Floats, allowed: Mask, hidden: Indices, n: int) -> tuple[Indices, Floats]:
    """The n best allowed items that are not hidden, best first, the lower index winning a tie.

    Overwrites the hidden items' scores.
    """
    for item in hidden:
        scores[item] = -np.inf
    best_items = np.zeros(n, np.uint32)
    best_scores = np.full(n, -np.inf, np.float32)
    worst = np.float32(-np.inf)
    for item in range(len(scores)):
        if scores[item] > worst and allowed[item]:
            worst = replace_worst(best_items, best_scores, n, item, scores[item])
    found = drain(best_items, best_scores)
    return best_items[:found], best_scores[:found]
