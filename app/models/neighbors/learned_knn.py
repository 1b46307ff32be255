"""An item neighbourhood whose weights are learned (Koren, 2008).

    r̂_ui = b_ui + |N(u)|^−½ Σ_j w_ij (r_uj − b_uj),  over j in S(i, K) ∩ N(u)

The raw form (Xiang, 2012) has r_uj in place of r_uj − b_uj. S(i, K) never holds i itself, or the
model would copy its target. It is chosen by who rated what: choosing it by the ratings would
favour the pairs that agree by luck, and the weights would then learn that luck.
"""

from dataclasses import replace

import numpy as np
from pydantic import Field, JsonValue

from app.data.interactions import Interactions, SparseRows
from app.data.storable import storable
from app.kernels.neighbor_weights import learn_weights
from app.kernels.shared.arrays import Floats, Integers
from app.kernels.similarity import count_meetings
from app.models.baseline import default_baseline
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.holdout import hold_out
from app.models.losses import check_loss
from app.models.means import standardize
from app.models.neighbors.blocks import map_blocks
from app.models.neighbors.centers import centered
from app.models.neighbors.item_model import NO_TIMES, ItemNeighborhood
from app.models.neighbors.params import MOST_NEIGHBORS
from app.models.neighbors.similarity import arrays_of, cosine_neighbors, search_bytes
from app.models.params import Epochs, Params, search

# Dense data is best served by the first, and the last leaves little but the baseline.
_PRIORS = (0.5, 3.0, 20.0, 150.0)


class LearnedKnnParams(Params):
    neighbors: int = Field(
        300,
        ge=1,
        le=MOST_NEIGHBORS,
        description="How many other items each item has a weight for.",
        json_schema_extra=search(50, 1000),
    )
    centered: bool = Field(
        True, description="Weigh how far ratings are from the baseline, or else the raw ratings."
    )
    epochs: Epochs = 10
    learning_rate: float = Field(
        0.15,
        gt=0,
        le=100,
        description="The size of the first epoch's steps, on ratings scaled to variance 1.",
        json_schema_extra=search(0.02, 0.3),
    )
    decay: float = Field(0.8, gt=0, le=1, description="Each epoch multiplies the rate by this.")
    regularization: float = Field(
        0.001,
        ge=0,
        le=10,
        description="The penalty on a weight, for each rating that uses it.",
        json_schema_extra=search(0.0001, 0.1),
    )
    prior: float | None = Field(
        None,
        ge=0,
        le=1000,
        description="A further penalty for each weight, which holds back the rarely used ones. "
        "By default it is chosen on held-out ratings.",
        json_schema_extra=search(0.2, 100),
    )


@storable
class LearnedKnn(ItemNeighborhood):
    prior: float

    def _gains(self, totals: Floats, counts: Integers | int) -> Floats:
        return _inverse_roots(counts)

    def details(self) -> dict[str, JsonValue]:
        return {"prior": self.prior}


def _inverse_roots(counts: Integers | int) -> Floats:
    return np.reciprocal(np.sqrt(np.maximum(counts, 1), dtype=np.float32))


def _choose_neighbors(data: Interactions, params: LearnedKnnParams, context: Context) -> SparseRows:
    ones = np.ones(len(data), np.float32)
    by_item, by_user = (replace(rows, values=ones) for rows in (data.by_item, data.by_user))
    return cosine_neighbors(by_item, by_user, params.neighbors, context)


def _learn(
    data: Interactions,
    neighbors: SparseRows,
    prior: float,
    params: LearnedKnnParams,
    context: Context,
) -> LearnedKnn:
    residuals = centered(data, "baseline")
    ratings = residuals.by_user if params.centered else data.by_user
    weights = np.zeros_like(neighbors.values)
    graph = replace(neighbors, values=weights)

    features, feature_unit = standardize(ratings.values, 0)
    targets, target_unit = standardize(residuals.by_item.values, 0)
    # While a rating is the target, it counts neither in N(u) nor in b_u. Left in b_u, it would
    # show in each of the user's other residuals, and the weights would learn to read it there.
    others = (data.user_counts - 1).astype(np.float32)
    scales = _inverse_roots(data.user_counts - 1)
    raters = data.by_item.columns
    shifts = targets / (others + default_baseline(data).user_regularization).take(raters)
    targets += shifts
    features *= scales.take(data.users)
    shifts *= scales.take(raters) if params.centered else 0
    rates = params.learning_rate * params.decay ** np.arange(params.epochs, dtype=np.float64)

    def learn(first: int, end: int) -> float:
        return learn_weights(
            arrays_of(graph), (data.by_user.starts, data.items, features),
            (data.by_item.starts, raters, targets), shifts,
            first, end, rates, params.regularization, prior,
        )  # fmt: skip

    meetings = count_meetings(arrays_of(data.by_item), data.by_user.starts)
    work = meetings + params.epochs * np.minimum(meetings, data.item_counts * params.neighbors)
    loss = sum(map_blocks(learn, work, context))
    check_loss(loss, params.epochs * len(data))
    weights *= target_unit / feature_unit
    return LearnedKnn(
        residuals.centers, params.centered, ratings, NO_TIMES, graph, params.neighbors, prior
    )


def _choose_prior(
    data: Interactions, neighbors: SparseRows, params: LearnedKnnParams, context: Context
) -> float:
    """Raise the prior for as long as that lowers the error on held-out ratings."""
    holdout = hold_out(data, context)
    kept, held_out = holdout.train, holdout.test
    best, least_error = _PRIORS[0], np.inf
    for n, prior in enumerate(_PRIORS):
        part = context.part(n / len(_PRIORS), (n + 1) / len(_PRIORS))
        model = _learn(kept, neighbors, prior, params, part)
        scores = model.score_pairs(held_out.users, held_out.items, held_out.times)
        error = np.square(scores - held_out.values, dtype=np.float64).sum()
        if error > least_error:
            break
        best, least_error = prior, error
    return best


def fit_learned_knn(data: Interactions, params: LearnedKnnParams, context: Context) -> LearnedKnn:
    neighbors = _choose_neighbors(data, params, context.part(0, 0.1))
    prior = params.prior
    if prior is None:
        prior = _choose_prior(data, neighbors, params, context.part(0.1, 0.7))
    return _learn(data, neighbors, prior, params, context.part(0.7, 1))


def _memory(data: Interactions, params: LearnedKnnParams) -> float:
    # The examples of the most rated items, of which a few are in use at once.
    examples = 4 * 8 * min(len(data), int(data.item_counts.max()) * params.neighbors)
    return 100 * len(data) + examples + 1.25 * search_bytes(data.n_items, params.neighbors)


LEARNED_KNN = Algorithm(
    description="The baseline, plus a learned effect of each of the user's ratings on the item.",
    params=LearnedKnnParams,
    fit=fit_learned_knn,
    memory=_memory,
)
