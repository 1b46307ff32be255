"""Item neighbours whose weight falls with time: TItemCF (Xiang, 2012).

    r̂_ui(t) = b_ui + Σ_j f · (r_uj − c) / (Σ_j f + damping),  over j in S(i, K) ∩ N(u)
    f = σ(δ · w_ij · exp(−|t − t_uj| / β) + γ)

Centred, c is b_uj. Otherwise it is b_ui, which with no damping gives the book's Σ f · r_uj / Σ f.
A rating has shaped the similarities that would predict it, so δ, β and γ are learned on ratings
that are held out of a first graph.
"""

import math
from dataclasses import replace

import numpy as np
from pydantic import Field, JsonValue

from app.data.interactions import Interactions
from app.data.storable import storable
from app.data.timestamps import DAY
from app.kernels.shared.arrays import Doubles
from app.kernels.votes import UNKNOWN_TIME, Timing, list_votes
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.holdout import hold_out
from app.models.neighbors.centers import centered
from app.models.neighbors.decay import Ballots, learn_curve
from app.models.neighbors.item_model import ItemAverage
from app.models.neighbors.params import MOST_NEIGHBORS, SimilarityParams
from app.models.neighbors.similarity import arrays_of, search_bytes
from app.models.params import search

# Bounds the held-out ratings times the neighbours of each. Four numbers need no more.
_MOST_VOTES = 4_000_000


class TimeItemKnnParams(SimilarityParams):
    neighbors: int = Field(
        200,
        ge=1,
        le=MOST_NEIGHBORS,
        description="How many of the most similar items may take part in a prediction.",
        json_schema_extra=search(30, 500),
    )
    centered: bool = Field(
        True, description="Average how far ratings are from the baseline, or else the raw ratings."
    )
    time_decay: bool = Field(
        True, description="Whether a rating counts less the further it is from the time asked for."
    )
    damping: float | None = Field(
        None,
        ge=0,
        le=1000,
        description="Pulls toward the baseline like one more neighbor of this weight. By default "
        "it is learned.",
    )


@storable
class TimeItemKnn(ItemAverage):
    steepness: float  # δ
    fading_rate: float  # 1/β, per second
    logit_offset: float  # γ

    def _timing(self, rated_at: Doubles, asked_at: Doubles) -> Timing:
        return rated_at, asked_at, self.steepness, self.fading_rate, self.logit_offset

    def details(self) -> dict[str, JsonValue]:
        return {
            "delta": self.steepness,
            "beta_days": 1 / self.fading_rate / DAY if self.fading_rate else None,
            "gamma": self.logit_offset,
            "damping": self.damping,
            "ratings_without_time": int((self.rating_times == UNKNOWN_TIME).sum()),
        }


def _fit_graph(data: Interactions, params: TimeItemKnnParams, context: Context) -> ItemAverage:
    kind = params.compared("item")
    residuals = centered(data, "baseline")
    compared = residuals if kind == "baseline" else centered(data, kind)
    finder = params.search_in(compared.by_user, data.n_items, params.neighbors)
    return ItemAverage(
        centers=residuals.centers,
        centered=params.centered,
        ratings=residuals.by_user if params.centered else data.by_user,
        rating_times=np.nan_to_num(data.times, nan=UNKNOWN_TIME),
        graph=finder.for_all(compared.by_item, context),
        limit=params.neighbors,
        damping=0.0,
    )


def _hold_ballots(data: Interactions, params: TimeItemKnnParams, context: Context) -> Ballots:
    """The votes on some held-out ratings, in a model that has not seen them."""
    holdout = hold_out(data, context)
    kept, held_out = holdout.train, holdout.test
    model = _fit_graph(kept, params, context)
    rows = np.random.default_rng(params.seed).permutation(len(held_out))
    rows = np.sort(rows[: _MOST_VOTES // params.neighbors])
    users, items = held_out.users[rows], held_out.items[rows]
    pairs, positions, similarities = list_votes(
        arrays_of(model.graph), arrays_of(model.ratings), items, users,
        data.n_items, params.neighbors, None,
    )  # fmt: skip
    centers = model.centers.of_pairs(users, items).astype(np.float64)
    votes = model.ratings.values[positions].astype(np.float64)
    return Ballots(
        targets=held_out.values[rows] - centers,
        pairs=pairs,
        similarities=similarities.astype(np.float64),
        gaps=np.nan_to_num(np.abs(held_out.times[rows][pairs] - kept.times[positions])),
        votes=votes if params.centered else votes - centers[pairs],
    )


def fit_time_item_knn(
    data: Interactions, params: TimeItemKnnParams, context: Context
) -> TimeItemKnn:
    ballots = _hold_ballots(data, params, context.part(0, 0.3))
    fixed = {} if params.damping is None else {"damping": params.damping}
    if not (params.time_decay and ballots.gaps.any()):
        fixed["lifetime"] = math.inf
    curve = learn_curve(ballots, fixed, context.part(0.3, 0.7))
    model = _fit_graph(data, params, context.part(0.7, 1))
    return TimeItemKnn(
        **vars(replace(model, damping=curve.damping)),
        steepness=curve.steepness,
        fading_rate=1 / curve.lifetime,
        logit_offset=math.log(curve.odds),
    )


def _memory(data: Interactions, params: TimeItemKnnParams) -> float:
    votes = min(_MOST_VOTES, len(data) * params.neighbors // 5)
    return 100 * len(data) + 100 * votes + search_bytes(data.n_items, params.neighbors)


TIME_ITEM_KNN = Algorithm(
    description="Averages the user's ratings of similar items, favoring those nearest in time.",
    params=TimeItemKnnParams,
    fit=fit_time_item_knn,
    memory=_memory,
)
