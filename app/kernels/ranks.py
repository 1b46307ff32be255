"""Where given items stand among all of a user's scores."""

import numpy as np

from app.kernels.shared.arrays import Floats, Indices, Integers, Mask
from app.kernels.shared.jit import kernel


@kernel
def count_rivals(
    scores: Floats,
    allowed: Mask,
    hidden_starts: Integers,
    hidden: Indices,
    wanted_starts: Integers,
    wanted: Indices,
) -> tuple[Integers, Integers, Integers]:
    """For each wanted item, the candidates above it, those level with it, and all of them.

    A user's candidates are the allowed items that are not hidden. An item is level with itself,
    so none are level only with a wanted item that is no candidate, or is past the last item.
    """
    n_users, n_items = scores.shape
    first = wanted_starts[0]
    above = np.zeros(wanted_starts[n_users] - first, np.int64)
    level, candidates = np.zeros_like(above), np.zeros_like(above)
    # NaN marks what is no candidate: it is neither above nor level with anything.
    row = np.empty(n_items, np.float32)
    for user in range(n_users):
        for item in range(n_items):
            row[item] = scores[user, item] if allowed[item] else np.float32(np.nan)
        for item in hidden[hidden_starts[user] : hidden_starts[user + 1]]:
            row[item] = np.nan
        present = 0
        for item in range(n_items):
            present += not np.isnan(row[item])
        for place in range(wanted_starts[user], wanted_starts[user + 1]):
            candidates[place - first] = present
            if wanted[place] < n_items:
                own = row[wanted[place]]
                higher = same = 0
                for item in range(n_items):
                    higher += row[item] > own
                    same += row[item] == own
                above[place - first], level[place - first] = higher, same
    return above, level, candidates
