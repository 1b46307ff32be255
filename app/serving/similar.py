"""Items that go with one item or with a cart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.answers import ListedItem, Source
from app.kernels.shared.arrays import Integers
from app.models.popular import Popular
from app.serving.listing import Lister
from app.serving.viewer import LiveModel

_CATEGORY_EXAMPLES = 20


def similar_items(
    lister: Lister, cart: Sequence[str], user: int
) -> tuple[Source, list[ListedItem]]:
    """`user` only decides what is hidden. A cart of which nothing is known gets the fallback."""
    live = lister.live
    keys = live.mirror.catalogue.find_known(cart)
    indices = live.recommender.items.find_all(keys)
    known = np.unique(indices[indices >= 0])
    examples = known if len(known) else _best_known_in_categories(live, keys)
    viewer = replace(live.viewer(-1), user=user)
    if len(examples) and live.version is not None:
        scores = live.recommender.model.similar(examples.astype(np.uint32), lister.now)
        source: Source = "model" if len(known) else "fallback"
        # As a model, a fixed list of scores is what Popular is.
        viewer = replace(viewer, model=Popular(scores), state=None, source=source)
    return viewer.source, lister.page(viewer, exclude=cart)


def _best_known_in_categories(live: LiveModel, keys: Integers) -> Integers:
    kinship = live.kinship(live.mirror.catalogue.memberships())
    indices = np.unique(kinship.narrowed(keys).peers.items)
    best_known = np.argsort(-live.recommender.support[indices], kind="stable")
    return np.sort(indices[best_known[:_CATEGORY_EXAMPLES]])
