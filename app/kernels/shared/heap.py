"""A fixed-size heap that keeps the best entries, with the worst of them at its root.

It is two arrays of at least one element, whose scores start at −∞. Offer entries in order of
rising label, and the lower label wins a tie.
"""

import numpy as np

from app.kernels.shared.arrays import Floats, Indices
from app.kernels.shared.jit import inline


@inline
def _worse(score: np.float32, label: int, other_score: np.float32, other_label: int) -> bool:
    return bool(score < other_score or (score == other_score and label > other_label))


@inline
def replace_worst(
    labels: Indices, scores: Floats, size: int, label: int, score: np.float32
) -> np.float32:
    """Put an entry in the place of the worst, and return the score that is now the worst."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _worse(
            scores[child + 1], labels[child + 1], scores[child], labels[child]
        ):
            child += 1
        if not _worse(scores[child], labels[child], score, label):
            break
        labels[place], scores[place] = labels[child], scores[child]
        place = child
    labels[place], scores[place] = label, score
    return np.float32(scores[0])


@inline
def drain(labels: Indices, scores: Floats) -> int:
    """Sort the heap best first, and return how many entries it really holds."""
    for size in range(len(labels) - 1, 0, -1):
        label, score = labels[size], scores[size]
        labels[size], scores[size] = labels[0], scores[0]
        replace_worst(labels, scores, size, label, score)
    held = len(labels)
    while held and scores[held - 1] == -np.inf:
        held -= 1
    return held
