"""Weighted means over similar users (Resnick et al., 1994) or items (Sarwar et al., 2001).

    user_knn:  r̂_ui = c_ui + Σ_v w_uv (r_vi − c_vi) / (Σ_v |w_uv| + damping)
    item_knn:  r̂_ui = c_ui + Σ_j w_ij (r_uj − c_uj) / (Σ_j |w_ij| + damping)

The textbook form sums over those of the K most similar that have a rating. Its w is the
similarity, its centre c is the mean of the user or the item, and it has no damping. The default
sums over the K most similar among those that have a rating, centres on the baseline (Koren, 2008)
and squares the similarities (the case amplification of Breese et al., 1998).
"""

from functools import partial
from typing import Literal, NamedTuple

from pydantic import Field

from app.data.interactions import Interactions
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.neighbors.centers import CenterKind, Residuals, centered
from app.models.neighbors.item_model import NO_TIMES, ItemAverage
from app.models.neighbors.params import MOST_NEIGHBORS, Side, SimilarityParams, mean_of
from app.models.neighbors.similarity import search_bytes
from app.models.neighbors.user_model import UserAverage
from app.models.params import search

# By default the graph holds this many edges per rating, so that memory follows the data.
_EDGES_PER_RATING = 12
# Items gain little from more, and ranking for a user takes time in proportion to theirs.
_USUAL_MOST_CANDIDATES = {"user": 1000, "item": 300}
# By default the centre weighs as much as a few neighbours that agree fully on a few ratings.
_DAMPING_NEIGHBORS = _DAMPING_RATINGS = 8


class KnnParams(SimilarityParams):
    neighbors: int = Field(
        50,
        ge=1,
        le=MOST_NEIGHBORS,
        description="The most neighbors that take part in one prediction.",
        json_schema_extra=search(10, 200),
    )
    rule: Literal["rated", "overall"] = Field(
        "rated",
        description="Take the most similar among those with a rating to offer (`rated`), or the "
        "most similar `overall`, of which only some will have one. `overall` also sets the "
        "defaults of `center`, `amplification` and `damping` to the textbook's: mean, 1 and 0.",
    )
    candidates: int | None = Field(
        None,
        ge=1,
        le=MOST_NEIGHBORS,
        description="How many of the most similar are stored for the rule `rated` to choose "
        "from; never fewer than `neighbors`. By default it grows with the data, up to 1,000 "
        "users or 300 items.",
    )
    center: Literal["baseline", "mean"] | None = Field(
        None,
        description="Neighbors say how far a rating is from the `baseline` (the default), or from "
        "the `mean` of the user (user_knn) or the item (item_knn).",
    )
    amplification: float | None = Field(
        None,
        ge=1,
        le=4,
        description="Similarities are raised to this power, which favors the closest neighbors. "
        "By default 2.",
        json_schema_extra=search(1, 3),
    )
    damping: float | None = Field(
        None,
        ge=0,
        le=1000,
        description="Pulls toward the center like one more neighbor of this weight, so that a few "
        "weak neighbors change little. By default it follows `shrinkage` and `amplification`.",
        json_schema_extra=search(0.001, 1),
    )


class _Form(NamedTuple):
    """The parameters whose defaults depend on others, or on the data."""

    stored: int
    center: CenterKind
    amplification: float
    damping: float


def _form(data: Interactions, params: KnnParams, side: Side) -> _Form:
    center: CenterKind = "baseline"
    if params.rule == "overall":
        if params.center != "baseline":
            center = mean_of(side)
        return _Form(params.neighbors, center, params.amplification or 1.0, params.damping or 0.0)
    if params.center == "mean":
        center = mean_of(side)
    affordable = _EDGES_PER_RATING * len(data) // _count(data, side)
    usual = min(affordable, _USUAL_MOST_CANDIDATES[side])
    stored = max(params.neighbors, params.candidates or usual)
    amplification = params.amplification or 2.0
    weak = (_DAMPING_RATINGS / (_DAMPING_RATINGS + params.shrinkage)) ** amplification
    damping = _DAMPING_NEIGHBORS * weak if params.damping is None else params.damping
    return _Form(stored, center, amplification, damping)


def _count(data: Interactions, side: Side) -> int:
    return data.n_users if side == "user" else data.n_items


def _residuals(
    data: Interactions, compared: CenterKind, voting: CenterKind
) -> tuple[Residuals, Residuals]:
    first = centered(data, compared)
    return first, first if voting == compared else centered(data, voting)


def fit_user_knn(data: Interactions, params: KnnParams, context: Context) -> UserAverage:
    form = _form(data, params, "user")
    compared, voting = _residuals(data, params.compared("user"), form.center)
    finder = params.search_in(compared.by_item, data.n_users, form.stored, form.amplification)
    graph = finder.for_all(compared.by_user, context)
    return UserAverage(voting, graph, params.neighbors, form.damping, finder, compared.centers)


def fit_item_knn(data: Interactions, params: KnnParams, context: Context) -> ItemAverage:
    form = _form(data, params, "item")
    compared, voting = _residuals(data, params.compared("item"), form.center)
    finder = params.search_in(compared.by_user, data.n_items, form.stored, form.amplification)
    return ItemAverage(
        centers=voting.centers,
        centered=True,
        ratings=voting.by_user,
        rating_times=NO_TIMES,
        graph=finder.for_all(compared.by_item, context),
        limit=params.neighbors,
        damping=form.damping,
    )


def _memory(side: Side, data: Interactions, params: KnnParams) -> float:
    return 32 * len(data) + search_bytes(_count(data, side), _form(data, params, side).stored)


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
