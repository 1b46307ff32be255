"""Scoring with a sparse items × items matrix, given by its rows."""

import numpy as np

from app.kernels.shared.arrays import Floats, Indices, Integers
from app.kernels.shared.jit import kernel


@kernel
def follow_links(
    starts: Integers,
    targets: Indices,
    weights: Floats,
    priors: Floats,
    items: Indices,
    strengths: Floats,
    retention: float,
) -> Floats:
    """priors + Σ_n strengths[n] · retentionⁿ · the row of items[n]."""
    scores = priors.copy()
    fading = 1.0
    for n in range(len(items)):
        share = np.float32(strengths[n] * fading)
        span = slice(starts[items[n]], starts[items[n] + 1])
        own_targets, own_weights = targets[span], weights[span]
        for link in range(len(own_targets)):
            scores[own_targets[link]] += share * own_weights[link]
        fading *= retention
    return scores


@kernel
def links_to(
    starts: Integers, targets: Indices, weights: Floats, items: Indices, target: int
) -> Floats:
    """The weight of the link from each of the items to the target, or 0."""
    found = np.zeros(len(items), np.float32)
    for n in range(len(items)):
        for link in range(starts[items[n]], starts[items[n] + 1]):
            if targets[link] == target:
                found[n] += weights[link]
    return found
