"""score_i = the number of users who liked i, each halved per half-life since they did."""

import numpy as np
from pydantic import Field, JsonValue

from app.data.interactions import History, Interactions
from app.data.storable import storable
from app.data.timestamps import DAY
from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.models.context import Context
from app.models.contract import Algorithm, Explanation, Model
from app.models.params import RankingParams, search
from app.models.present import present_of


class PopularParams(RankingParams):
    half_life_days: float | None = Field(
        None,
        ge=0.01,
        le=1e5,
        description="After this many days a user counts half. By default nothing fades.",
        json_schema_extra=search(1, 1000),
    )


@storable
class Popular(Model[None]):
    scores: Floats
    lacked_times: bool = False  # for the half-life that was asked for

    @property
    def n_items(self) -> int:
        return len(self.scores)

    def user_state(self, user: int) -> None:
        return None

    def fold_in(self, history: History) -> None:
        return None

    def score(self, state: None, items: Indices, times: Doubles) -> Floats:
        return self.scores[items]

    def score_all(self, state: None, time: float) -> Floats:
        return self.scores.copy()

    def explain(self, state: None, history: History, item: int, time: float) -> Explanation:
        return Explanation(self.scores.item(item), np.zeros(len(history.items), np.float32))

    def details(self) -> dict[str, JsonValue]:
        note = "The rows have no timestamps, so half_life_days had no effect"
        return {"note": note} if self.lacked_times else {}


def fit_popular(data: Interactions, params: PopularParams, context: Context) -> Popular:
    counts = data.item_counts.astype(np.float32)
    if params.half_life_days is None:
        return Popular(counts)
    present = present_of(data.times)
    if present is None:
        return Popular(counts, lacked_times=True)
    oldest = np.nanmin(data.times)
    ages = np.maximum(present - np.nan_to_num(data.times, nan=oldest), 0)
    weights = np.exp2(-ages / (params.half_life_days * DAY))
    return Popular(np.bincount(data.items, weights, data.n_items).astype(np.float32))


POPULAR = Algorithm(
    description="The items that the most users liked; the same list for everyone.",
    params=PopularParams,
    fit=fit_popular,
    memory=lambda data, _: 32 * len(data) + 16 * data.n_items,
)
