"""Weighted means over similar users (Resnick et al., 1994) or items (Sarwar et al., 2001).

    user_knn:  r̂_ui = c_ui + Σ_v w_uv (r_vi − c_vi) / (Σ_v |w_uv| + damping)
    item_knn:  r̂_ui = c_ui + Σ_j w_ij (r_uj − c_uj) / (Σ_j |w_ij| + damping)

The textbook form sums over those of the K most similar that have a rating, and its centre c is
the mean of the user, or the item. The default sums over the K most similar among those that have
a rating, and centres on the baseline (Koren, 2008).
"""

from functools import partial
from typing import Literal

from pydantic import Field

from app.data.interactions import Interactions
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.neighbors.centers import Residuals, centered
from app.models.neighbors.item_model import NO_TIMES, ItemAverage
from app.models.neighbors.params import MOST_NEIGHBORS, Side, SimilarityParams, mean_of
from app.models.neighbors.similarity import search_bytes
from app.models.neighbors.user_model import UserAverage
from app.models.params import search

# By default the graph holds this many edges per rating, so that memory follows the data.
_EDGES_PER_RATING = 8
_USUAL_MOST_CANDIDATES = 1000


class KnnParams(SimilarityParams):
    neighbors: int = Field(
        40,
        ge=1,
        le=MOST_NEIGHBORS,
        description="The most neighbors that take part in one prediction.",
        json_schema_extra=search(10, 200),
    )
    rule: Literal["rated", "overall"] = Field(
        "rated",
        description="Take the most similar among those with a rating to offer (`rated`), or the "
        "most similar `overall`, of which only some will have one.",
    )
    candidates: int | None = Field(
        None,
        ge=1,
        le=MOST_NEIGHBORS,
        description="How many of the most similar are stored for the rule `rated` to choose "
        "from; never fewer than `neighbors`. By default it grows with the data, up to 1,000.",
    )
    center: Literal["baseline", "mean"] = Field(
        "baseline",
        description="Neighbors say how far a rating is from the `baseline`, or from the `mean` of "
        "the user (user_knn) or the item (item_knn).",
    )
    damping: float = Field(
        0.3,
        ge=0,
        le=1000,
        description="Pulls toward the center like one more neighbor of this similarity, so that "
        "a few weak neighbors change little.",
        json_schema_extra=search(0.01, 2),
    )


def _stored(data: Interactions, params: KnnParams, side: Side) -> int:
    """How many neighbours are stored for each user or item."""
    if params.rule == "overall":
        return params.neighbors
    affordable = _EDGES_PER_RATING * len(data) // (data.n_users if side == "user" else data.n_items)
    return max(params.neighbors, params.candidates or min(affordable, _USUAL_MOST_CANDIDATES))


def _residuals(data: Interactions, params: KnnParams, side: Side) -> tuple[Residuals, Residuals]:
    """The ratings as they are compared, and as they vote."""
    kind = "baseline" if params.center == "baseline" else mean_of(side)
    compared = centered(data, params.compared(side))
    return compared, compared if kind == params.compared(side) else centered(data, kind)


def fit_user_knn(data: Interactions, params: KnnParams, context: Context) -> UserAverage:
    compared, voting = _residuals(data, params, "user")
    finder = params.search_in(compared.by_item, data.n_users, _stored(data, params, "user"))
    graph = finder.for_all(compared.by_user, context)
    return UserAverage(voting, graph, params.neighbors, params.damping, finder, compared.centers)


def fit_item_knn(data: Interactions, params: KnnParams, context: Context) -> ItemAverage:
    compared, voting = _residuals(data, params, "item")
    finder = params.search_in(compared.by_user, data.n_items, _stored(data, params, "item"))
    return ItemAverage(
        centers=voting.centers,
        centered=True,
        ratings=voting.by_user,
        rating_times=NO_TIMES,
        graph=finder.for_all(compared.by_item, context),
        limit=params.neighbors,
        damping=params.damping,
    )


def _memory(side: Side, data: Interactions, params: KnnParams) -> float:
    n_rows = data.n_users if side == "user" else data.n_items
    return 32 * len(data) + search_bytes(n_rows, _stored(data, params, side))


USER_KNN = Algorithm(
    description="Averages how the users who rate most like this one rated the item.",
    params=KnnParams,
    fit=fit_user_knn,
    memory=partial(_memory, "user"),
)
ITEM_KNN = Algorithm(
    description="Averages how the user rated the items that are rated most like this one.",
    params=KnnParams,
    fit=fit_item_knn,
    memory=partial(_memory, "item"),
)
