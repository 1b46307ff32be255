"""Weighted matrix factorisation for implicit feedback (Hu, Koren and Volinsky, 2008).

It minimises Σ c_ui (p_ui − x_u·y_i)² + Σ λ_u‖x_u‖² + Σ λ_i‖y_i‖² over all pairs, where p_ui is 1
for a liked pair and 0 otherwise, and the confidence c_ui is 1 + α·r_ui or 1 + α·log(1 + r_ui/ε).
A row's penalty may grow with its total confidence, as λ_u ∝ (Σ_i c_ui)^ν (Rendle et al., 2021).
"""

from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.data.interactions import Interactions
from app.kernels.shared.arrays import Floats
from app.kernels.shared.vectors import zero_factors
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.factors.implicit_model import ImplicitAls, Penalty, solve_side
from app.models.factors.model import factor_bytes, random_factors
from app.models.factors.partition import Partition, Parts
from app.models.factors.solver import EXACT, diagonalize
from app.models.params import Epochs, Factors, RankingParams, search
from app.models.strengths import fit_curve

_INITIAL_DEVIATION = 0.03
_STEPS = 2


class ImplicitAlsParams(RankingParams):
    factors: Factors = 64
    epochs: Epochs = 10
    alpha: Annotated[float, Field(ge=0, le=1e4)] | Literal["balanced"] | None = Field(
        None,
        description="How much more an average liked pair counts than an untouched one. "
        "`balanced` is the ratio of untouched pairs to liked ones. By default it rises as the "
        "data gets sparser.",
        json_schema_extra=search(0.5, 50),
    )
    confidence: Literal["log", "linear"] = Field(
        "log", description="How confidence in a pair grows with its strength, such as its plays."
    )
    epsilon: float = Field(
        1,
        ge=1e-6,
        le=1e9,
        description="With `log` confidence, the strength past which more adds less and less.",
    )
    regularization: float | None = Field(
        None,
        ge=1e-3,
        le=1e6,
        description="The penalty on the factors. By default it follows alpha and the data's size.",
        json_schema_extra=search(1, 300),
    )
    frequency_scaling: float = Field(
        0,
        ge=0,
        le=1,
        description="At 0 all users and items get the same penalty; at 1 it is in proportion to "
        "their total confidence.",
        json_schema_extra=search(0, 1, log=False),
    )


def _density(data: Interactions) -> float:
    return len(data) / (data.n_users * data.n_items)


def default_alpha(data: Interactions) -> float:
    """The sparser the data, the less an untouched pair says against a liked one."""
    return 0.2 * _density(data) ** -0.7


def default_regularization(data: Interactions, alpha: float) -> float:
    """λ erases singular values below it, so it is a share of the largest that noise would have.

    Short histories say little about taste, and get more of it.
    """
    per_user, per_item = len(data) / data.n_users, len(data) / data.n_items
    noise = (1 + alpha) * (per_user**0.5 + per_item**0.5)
    return 0.45 * noise * (1 + 12 / max(per_user, 4))


def _alpha(data: Interactions, params: ImplicitAlsParams) -> float:
    if params.alpha == "balanced":
        return 1 / _density(data) - 1
    return default_alpha(data) if params.alpha is None else params.alpha


def fit_implicit_als(
    data: Interactions, params: ImplicitAlsParams, context: Context
) -> ImplicitAls:
    alpha = _alpha(data, params)
    penalty = Penalty(
        average=params.regularization or default_regularization(data, alpha),
        power=params.frequency_scaling,
        mean_confidence=1 + alpha * _density(data),
    )
    curve = fit_curve(data.values, params.epsilon if params.confidence == "log" else None)
    boosts = data.with_values(np.float32(alpha) * curve.of(data.values))
    users, items = Partition(boosts.by_user, context), Partition(boosts.by_item, context)
    user_ridges = users.place_by_row(penalty.of(boosts.by_user, data.n_items))
    item_ridges = items.place_by_row(penalty.of(boosts.by_item, data.n_users))
    rng = np.random.default_rng(params.seed)
    user_factors = random_factors(data.user_counts, params.factors, _INITIAL_DEVIATION, rng)
    item_factors = zero_factors(data.n_items, params.factors)

    def update(
        side: Partition, ridges: Parts, fixed: Floats, solved: Floats, steps: int, epoch: int
    ) -> Floats:
        spectrum = diagonalize(fixed, solved, params.factors, context.pool)
        step = partial(solve_side, fixed=fixed, spectrum=spectrum, steps=steps)
        side.improve(solved, step, [ridges], context.at(epoch / params.epochs))
        return spectrum

    for epoch in context.steps(params.epochs):
        update(items, item_ridges, user_factors, item_factors, _STEPS, epoch)
        # Ending exactly makes a trained user equal to the fold-in of their history.
        steps = EXACT if epoch == params.epochs - 1 else _STEPS
        spectrum = update(users, user_ridges, item_factors, user_factors, steps, epoch)

    return ImplicitAls(
        user_offsets=np.zeros(data.n_users, np.float32),
        item_biases=np.zeros(data.n_items, np.float32),
        user_factors=user_factors,
        item_factors=item_factors,
        spectrum=spectrum,
        curve=curve,
        alpha=alpha,
        penalty=penalty,
    )


IMPLICIT_ALS = Algorithm(
    description="Learns each user's taste from what they touched, against all that they did not.",
    params=ImplicitAlsParams,
    fit=fit_implicit_als,
    memory=lambda data, params: 32 * len(data) + factor_bytes(data, params.factors),
)
