"""r̂ = μ + b_u(t) + b_i(t) + p_u·q_i, averaged over the posterior by Gibbs sampling.

The sampler follows Salakhutdinov and Mnih (2008). As in the strongest models of Rendle, Zhang and
Koren (2019), who rated what informs both sides and biases move with time. Every user and item
also has a noise level of its own. All penalties are sampled, so none needs tuning.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from pydantic import Field, JsonValue

from app.data.interactions import Interactions
from app.kernels.shared.vectors import LANE, padded_width
from app.models.bayesian.chain import Chain
from app.models.bayesian.drift import ITEM_TIMESCALES, USER_TIMESCALES
from app.models.bayesian.model import Bayesian
from app.models.bayesian.paths import Paths
from app.models.bayesian.posterior import Posterior, average_draws, merge_posteriors
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.params import Params, search

# By the number of rows, interpolated on log scales.
_USUAL_SWEEPS = {5e3: 30, 5e4: 120, 2e6: 120, 1e7: 60}
_ROWS_PER_FACTOR = 3  # for each user and item
_RARE = 0.002


class BayesianParams(Params):
    factors: int | None = Field(
        None,
        ge=1,
        le=256,
        description="How many numbers describe each user and item, the bias included, rounded up "
        "to a multiple of 16. Too many cost time, not accuracy. By default it follows the data.",
        json_schema_extra=search(16, 96),
    )
    sweeps: int | None = Field(
        None,
        ge=2,
        le=100_000,
        description="Passes over the data, each of which draws one plausible model. More give a "
        "steadier average and no larger snapshot. By default it follows the data.",
        json_schema_extra=search(50, 500),
    )
    rank: int | None = Field(
        None,
        ge=1,
        le=512,
        description="How many factors hold the average when it is served. "
        "By default 16 more than `factors`.",
    )
    who_rated_what: bool = Field(
        True, description="Learn from which items a user chose to rate, and who rated an item."
    )
    time_effects: bool = Field(
        True, description="Follow each user's mood and each item's standing over time."
    )

    def width(self, data: Interactions) -> int:
        density = len(data) / (data.n_users + data.n_items)
        usual = min(max(round(density / _ROWS_PER_FACTOR / LANE), 1), 3) * LANE
        return padded_width(self.factors or usual)

    def served_rank(self, data: Interactions) -> int:
        return self.rank or self.width(data) + LANE


def by_size(table: Mapping[float, float], data: Interactions) -> float:
    """Read a table by the number of rows, on log scales; past its ends it stays level."""
    rows, values = np.log(list(table.items())).T
    return float(np.exp(np.interp(np.log(len(data)), rows, values)))


def _without_strays(data: Interactions) -> Interactions:
    """One slip of the keyboard would set the unit of every prior, so it is pulled in."""
    low, high = np.quantile(data.values, [_RARE, 1 - _RARE], method="inverted_cdf").tolist()
    values = np.clip(data.values, 2 * low - high, 2 * high - low)
    return data if low == high or np.array_equal(values, data.values) else data.with_values(values)


def sample(data: Interactions, params: BayesianParams, context: Context) -> Posterior:
    data = _without_strays(data)
    timed = params.time_effects and data.has_times
    chain = Chain(
        data, params.width(data), params.seed, context, hinted=params.who_rated_what, timed=timed
    )
    sweeps = params.sweeps or round(by_size(_USUAL_SWEEPS, data))
    return average_draws(chain, data, sweeps, params.served_rank(data), context)


def describe_drifts(model: Bayesian, data: Interactions) -> dict[str, JsonValue]:
    """The time effects that were found, for a model's details."""

    def listed(paths: Paths) -> JsonValue:
        pairs = zip(paths.timescales.tolist(), paths.variances.tolist(), strict=True)
        return [{"seconds": seconds, "std": variance**0.5} for seconds, variance in pairs]

    return {
        "rows_without_times": int(np.isnan(data.times).sum()),
        "user_drifts": listed(model.user_paths),
        "item_drifts": listed(model.item_paths),
    }


def fit_bayesian(data: Interactions, params: BayesianParams, context: Context) -> Bayesian:
    posterior, rank = sample(data, params, context), params.served_rank(data)
    model = merge_posteriors([posterior], [1], rank, data)
    sizes = {"factors": params.width(data), "sweeps": posterior.sweeps, "rank": rank}
    return replace(model, findings={**sizes, **describe_drifts(model, data)})


def bayesian_memory(data: Interactions, params: BayesianParams) -> float:
    """The worst case for time effects, in which every row has knots of its own."""
    timed = params.time_effects and data.has_times
    per_row = 44 + timed * (30 + 40 * len(USER_TIMESCALES + ITEM_TIMESCALES))
    columns = 6 * params.width(data) + 4 * padded_width(params.served_rank(data))
    return per_row * len(data) + (4 * columns + 100) * (data.n_users + 1.5 * data.n_items)


BAYESIAN = Algorithm(
    description="The average of many plausible factorisations, with time effects. "
    "The most accurate, with nothing to tune, and it says how sure it is.",
    params=BayesianParams,
    fit=fit_bayesian,
    memory=bayesian_memory,
)
