"""timeSVD++ (Koren, 2009): r̂(t) = μ + b_u(t) + b_i(t) + q_i·(p_u(t) + z_u), where

    b_u(t) = b_u + α_u·dev_u(t) + b_u,day(t) + b_u,period(t)
    b_i(t) = b_i + b_i,bin(t) + b_i,period(t)
    p_u(t) = p_u + a_u·dev_u(t) + p_u,day(t)

and z_u is that of SVD++. `timeline` defines dev, the days, the bins and the periods.
"""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from app.data.interactions import Interactions
from app.kernels.sgd import Variations
from app.kernels.shared.vectors import padded_width, zero_factors
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.factors.effects import MOST_PENALTY, Effect, refit_effects
from app.models.factors.implied import ImpliedTastes
from app.models.factors.params import Decay, Prior, Regularization
from app.models.factors.svdpp import SVDPP, Svdpp, SvdppParams
from app.models.factors.time_model import (
    ITEM_BIAS_TERMS,
    USER_BIAS_TERMS,
    USER_FACTOR_TERMS,
    TimeSvdpp,
    TimeTerm,
    UserChanges,
)
from app.models.factors.timeline import (
    BUSY_DAY,
    MONTHS,
    Bins,
    Place,
    cut_into_bins,
    timed_share,
    trace_timelines,
)
from app.models.factors.training import Factorization
from app.models.params import Epochs, search

# For a user who rated on few days, b_u takes up their moods, which then seem fainter than they are.
_MOST_DAY_PENALTY = 20.0


class TimeSvdppParams(SvdppParams):
    epochs: Epochs = 30
    decay: Decay = 0.9
    regularization: Regularization = 0.043
    prior: Prior = 4
    user_drift: bool = Field(True, description="A user may grow steadily kinder or harsher.")
    user_day: bool = Field(True, description="A user has a mood on each day that they rate.")
    user_period: bool = Field(True, description="A user has a mood for each month of the year.")
    item_bin: bool = Field(True, description="An item may rise or fall in favour over time.")
    item_period: bool = Field(True, description="An item does better in some months of the year.")
    factor_drift: bool = Field(True, description="A user's taste may shift steadily.")
    factor_day: bool = Field(
        True, description=f"A user's taste differs on each day with {BUSY_DAY} ratings or more."
    )
    bins: Bins = 30
    drift_exponent: float = Field(
        0.4, gt=0, le=2, description="At 1 drift is even; below 1 it is fastest mid-history."
    )
    time_regularization: float | None = Field(
        None,
        ge=1e-3,
        le=1e6,
        description="Each bias that depends on time is damped as if by this many ratings. "
        "By default it is estimated from the data, term by term.",
    )
    drift_stiffness: float = Field(
        3,
        ge=0.01,
        le=1e4,
        description="The penalty on the shift in a user's taste, as a multiple of the penalty on "
        "their lasting taste.",
        json_schema_extra=search(0.5, 30),
    )
    day_stiffness: float = Field(
        15,
        ge=0.01,
        le=1e4,
        description="The same for their taste on one day.",
        json_schema_extra=search(1, 100),
    )


class _FactorChanges:
    """a_u and p_u,day while they are being fitted, stacked in one matrix."""

    def __init__(
        self,
        places: Mapping[str, Place],
        data: Interactions,
        fit: Factorization,
        params: TimeSvdppParams,
    ) -> None:
        self._stiffness = {
            "factor_drift": params.drift_stiffness,
            "factor_day": params.day_stiffness,
        }
        self._slots = np.empty((len(data), len(places)), np.uint32)
        self._weights = np.empty(self._slots.shape, np.float32)
        self._factors = zero_factors(sum(place.size for place in places.values()), params.factors)
        self._multiples = np.empty(len(self._factors), np.float32)
        self._spans, first = {}, 0
        for k, (name, (slots, weights, size)) in enumerate(places.items()):
            self._slots[:, k] = fit.descent.arrange(slots) + first
            self._weights[:, k] = fit.descent.arrange(weights)
            self._spans[name] = span = slice(first, first := first + size)
            # A slot's penalty is spread over its own rows, which are fewer than its user's.
            used, user_rows = weights != 0, np.zeros(size)
            user_rows[slots[used]] = data.user_counts[data.users[used]]
            own_rows = np.maximum(np.bincount(slots[used], minlength=size), 1)
            self._multiples[span] = self._stiffness[name] * user_rows / own_rows

    def of_rows(self, span: slice) -> Variations | None:
        if not self._spans:
            return None
        return Variations(self._slots[span], self._weights[span], self._factors, self._multiples)

    def finish(self, unit: float) -> tuple[TimeTerm, ...]:
        self._factors *= unit
        return tuple(
            TimeTerm(name, self._factors[span], self._stiffness[name])
            for name, span in self._spans.items()
        )


def fit_time_svdpp(data: Interactions, params: TimeSvdppParams, context: Context) -> TimeSvdpp:
    fit = Factorization(data, params, context, adaptive=params.adaptive)
    implied = ImpliedTastes(data, params.factors, params.implied_regularization, context.pool)
    timelines = trace_timelines(data.users, data.times, data.n_users, params.drift_exponent)
    bins = cut_into_bins(data.times, params.bins)

    def wanted(name: str) -> bool:
        return data.has_times and getattr(params, name)

    def effect(name: str, place: Place) -> Effect:
        most = _MOST_DAY_PENALTY if name == "user_day" else MOST_PENALTY
        return Effect(place, fit.descent, params.time_regularization, most)

    def user_place(name: str) -> Place:
        return (USER_BIAS_TERMS | USER_FACTOR_TERMS)[name](timelines, data.users, data.times)

    def item_place(name: str) -> Place:
        return ITEM_BIAS_TERMS[name](bins, data.times).within(data.items, data.n_items)

    user_effects = {
        name: effect(name, user_place(name)) for name in USER_BIAS_TERMS if wanted(name)
    }
    item_effects = {
        name: effect(name, item_place(name)) for name in ITEM_BIAS_TERMS if wanted(name)
    }
    changes = _FactorChanges(
        {name: user_place(name) for name in USER_FACTOR_TERMS if wanted(name)}, data, fit, params
    )

    errors = np.empty_like(fit.targets)
    for rate in fit.rates():
        fit.run_epoch(rate, anchors=implied.tastes, variations=changes.of_rows, errors=errors)
        refit_effects((user_effects | item_effects).values(), errors, fit.targets)
        implied.refit(fit.user_factors)

    def finish(effects: Mapping[str, Effect]) -> tuple[TimeTerm, ...]:
        return tuple(TimeTerm(name, fit.unit * e.biases, e.penalty) for name, e in effects.items())

    return TimeSvdpp(
        lasting=Svdpp(**fit.finish(), implied_factors=fit.unit * implied.item_factors),
        users=UserChanges(timelines, finish(user_effects), changes.finish(fit.unit)),
        bins=bins,
        item_terms=finish(item_effects),
        timed_share=timed_share(data.times),
    )


def _memory(data: Interactions, params: TimeSvdppParams) -> float:
    busy_days = params.factor_day * len(data) / BUSY_DAY
    factors = 4 * padded_width(params.factors) * (data.n_users + busy_days)
    biases = 20 * (MONTHS * data.n_users + (MONTHS + params.bins) * data.n_items)
    return SVDPP.memory(data, params) + 120 * len(data) + factors + biases


TIME_SVDPP = Algorithm(
    description="svdpp in which generosity, popularity and taste change with time and season.",
    params=TimeSvdppParams,
    fit=fit_time_svdpp,
    memory=_memory,
)
