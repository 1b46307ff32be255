"""The items that may be listed, whoever asks."""

from typing import NamedTuple

import numpy as np

from app.kernels.shared.arrays import Integers, Mask
from app.models.recommender import Recommender
from app.serving.catalogue import Catalogue
from app.serving.filters import Filter


class Shortlist(NamedTuple):
    ranked: Mask  # by the model's item index
    fillers: Integers  # keys of items with too little feedback to be ranked

    def within(self, keys: Integers, recommender: Recommender) -> "Shortlist":
        ranked = self.ranked & np.isin(recommender.items.keys, keys)
        return Shortlist(ranked, self.fillers[np.isin(self.fillers, keys)])


def shortlist(
    recommender: Recommender,
    catalogue: Catalogue,
    _edition: int,
    conditions: Filter,
    min_support: int | None,
) -> Shortlist:
    """A `min_support` that the caller gave is strict: nothing below it fills a list.

    The catalogue's edition only tells a cache when its entry is out of date.
    """
    eligible, keys = catalogue.matching(conditions), recommender.items.keys
    # The newest items may have been deleted before this catalogue was loaded.
    eligible = np.pad(eligible, (0, max(len(recommender.items.by_key) - len(eligible), 0)))
    supported = recommender.listable if min_support is None else recommender.support >= min_support
    ranked = eligible[keys] & supported
    eligible[keys[ranked]] = False
    return Shortlist(ranked, np.zeros(0, np.int64) if min_support else np.flatnonzero(eligible))
