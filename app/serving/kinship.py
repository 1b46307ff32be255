"""An item that a model has never met is judged by the known items of its categories."""

from dataclasses import dataclass

import numpy as np

from app.data.interactions import Index
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers
from app.serving.catalogue import Memberships

# An even sample stands for a larger category.
_PEERS_PER_CATEGORY = 200


@dataclass(frozen=True)
class Kinship:
    unmet: Memberships  # by key, in categories that have peers
    peers: Memberships  # by the model's index

    @classmethod
    def of(cls, known: Index, memberships: Memberships) -> "Kinship":
        indices = known.find_all(memberships.items)
        met = Memberships(indices, memberships.categories).select(indices >= 0)
        sizes = np.bincount(met.categories)[met.categories]
        places = np.arange(len(sizes)) - np.searchsorted(met.categories, met.categories)
        peers = met.select(places % -(-sizes // _PEERS_PER_CATEGORY) == 0)
        has_peers = np.isin(memberships.categories, peers.categories)
        return cls(memberships.select((indices < 0) & has_peers), peers)

    def narrowed(self, keys: Integers) -> "Kinship":
        """Only what concerns these items."""
        unmet = self.unmet.select(np.isin(self.unmet.items, keys))
        return Kinship(unmet, self.peers.select(np.isin(self.peers.categories, unmet.categories)))

    @property
    def peer_indices(self) -> Indices:
        return self.peers.items.astype(np.uint32)

    def spread(self, peer_scores: Floats) -> tuple[Index, Doubles]:
        """The unmet items, and for each the mean over its categories of their peers' mean score."""
        categories, by_category = _means(self.peers.categories, peer_scores)
        scores = by_category[np.searchsorted(categories, self.unmet.categories)]
        keys, by_key = _means(self.unmet.items, scores)
        return Index(keys), by_key


def _means(labels: Integers, values: Floats | Doubles) -> tuple[Integers, Doubles]:
    distinct, groups, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return distinct, np.bincount(groups, values) / sizes
