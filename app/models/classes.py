"""Grouping users, or items, by their activity or their mean rating."""

from typing import Literal

import numpy as np

from app.data.interactions import Interactions, original_values
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers
from app.models.means import owner_means

Rule = Literal["all", "id", "activity", "popularity", "mean"]


@storable
class Classes:
    """The classes of the users, or of the items."""

    rule: Rule
    labels: Indices
    edges: Doubles  # the counts or means at which the next class begins

    @property
    def size(self) -> int:
        return len(self.labels) if self.rule == "id" else len(self.edges) + 1

    def label_of(self, values: Floats) -> int:
        """The class of a newcomer with these ratings, under any rule but `id`."""
        measure = np.float32(values.mean(dtype=np.float64)) if self.rule == "mean" else len(values)
        return int(self.edges.searchsorted(measure, "right"))


def classify(
    rule: Rule, classes: int, owners: Indices, counts: Integers, data: Interactions
) -> Classes:
    if rule == "id":
        return Classes(rule, np.arange(len(counts), dtype=np.uint32), np.empty(0))
    if rule == "all":
        return Classes(rule, np.zeros(len(counts), np.uint32), np.empty(0))
    measures = counts.astype(np.float64)
    if rule == "mean":
        # In a cascade, a generous user is still one who rates high, whatever is left to explain.
        means = owner_means(owners, counts, original_values(data))
        # Rounded, so that the order of a sum cannot move anyone across an edge.
        measures[:] = means.astype(np.float32)
    # Cut by value, not by rank: equals share a class, and a newcomer finds theirs.
    ranked = np.sort(measures[counts > 0])
    edges = np.unique(ranked[np.arange(1, classes) * len(ranked) // classes])
    edges = edges[edges > ranked[0]]
    return Classes(rule, edges.searchsorted(measures, "right").astype(np.uint32), edges)
