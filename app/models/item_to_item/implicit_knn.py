"""Item-based top-N (Deshpande and Karypis, 2004).

Each item links to its closest by s_ij = x_i·x_j / (‖x_i‖‖x_j‖ + shrinkage), where x_i holds the
strength of each user's liking for i. Normalising divides an item's links by their sum.
"""

from dataclasses import replace

import numpy as np
from pydantic import Field

from app.data.interactions import Interactions
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.item_to_item.model import HalfLifeSteps, ItemToItem, Neighbors, from_links
from app.models.item_to_item.sequences import on_curve
from app.models.neighbors.similarity import cosine_neighbors, search_bytes
from app.models.params import RankingParams, search


class ImplicitKnnParams(RankingParams):
    neighbors: Neighbors = 50
    half_life_steps: HalfLifeSteps = None
    shrinkage: float = Field(
        20,
        ge=0,
        le=1e6,
        description="Weakens the links between items that few users have liked.",
        json_schema_extra=search(1, 500),
    )
    normalize: bool = Field(
        True, description="Give each item of a history the same say, however close its neighbors."
    )


def fit_implicit_knn(data: Interactions, params: ImplicitKnnParams, context: Context) -> ItemToItem:
    curved = on_curve(data)
    links = cosine_neighbors(
        curved.by_item, curved.by_user, params.neighbors, context, params.shrinkage
    )
    if params.normalize:
        lengths = np.diff(links.starts)
        sums = np.add.reduceat(links.values, links.starts[:-1][lengths > 0])
        links = replace(links, values=links.values / np.repeat(sums, lengths[lengths > 0]))
    fading = params.half_life_steps
    return from_links(links, data, fading, context.pool, ordered=fading is not None)


IMPLICIT_KNN = Algorithm(
    description="The items that are most often liked together with those that a user liked.",
    params=ImplicitKnnParams,
    fit=fit_implicit_knn,
    memory=lambda data, params: 40 * len(data) + search_bytes(data.n_items, params.neighbors),
)
