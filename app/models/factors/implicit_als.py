"""Weighted matrix factorisation for implicit feedback (Hu, Koren and Volinsky, 2008).

It minimises Σ c_ui (p_ui − x_u·y_i)² + λ(Σ‖x‖² + Σ‖y‖²) over all pairs, where p_ui is 1 for a
liked pair and 0 otherwise, and the confidence is c_ui = 1 + α·log(1 + r_ui/ε).
"""

import numpy as np
from pydantic import Field

from app.compute.pool import Pool
from app.data.interactions import History, Interactions, SparseRows
from app.data.storable import storable
from app.kernels.shared.arrays import Floats
from app.kernels.shared.vectors import zero_factors
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.factors.model import FactorModel, Taste, factor_bytes, random_factors
from app.models.factors.solver import EXACT, diagonalize, solve
from app.models.params import Epochs, Factors, RankingParams, search

_INITIAL_DEVIATION = 0.03
_STEPS = 2


class ImplicitAlsParams(RankingParams):
    factors: Factors = 64
    epochs: Epochs = 10
    alpha: float = Field(
        3,
        ge=0,
        le=1e4,
        description="How much more a typical liked pair counts than an untouched one.",
        json_schema_extra=search(0.5, 50),
    )
    regularization: float = Field(
        30,
        ge=1e-3,
        le=1e6,
        description="The penalty on the factors.",
        json_schema_extra=search(1, 300),
    )


@storable
class ImplicitAls(FactorModel):
    """The item factors are rotated so that YᵀY is the diagonal matrix of `spectrum`."""

    spectrum: Floats
    gain: float
    regularization: float

    def fold_in(self, history: History) -> Taste:
        boosts = np.float32(self.gain) * np.log1p(history.values)
        row = SparseRows(np.array([0, len(boosts)]), history.items, boosts)
        vector = zero_factors(1, len(self.spectrum))
        _solve_side(row, self.item_factors, vector, self.spectrum, self.regularization, EXACT)
        return Taste(0.0, vector[0])


def _solve_side(
    boosts: SparseRows,
    fixed: Floats,
    solved: Floats,
    spectrum: Floats,
    regularization: float,
    steps: int,
    pool: Pool | None = None,
) -> None:
    """x_u = (YᵀY + Yᵀ(Cᵘ − I)Y + λI)⁻¹ YᵀCᵘp(u), where the boosts are c_ui − 1."""
    solve(
        boosts,
        boosts.values + 1,
        ridges=np.full(len(solved), regularization, np.float32),
        diagonal=spectrum,
        mean_squares=spectrum / np.float32(len(fixed)),
        fixed=fixed,
        solved=solved,
        steps=steps,
        pool=pool,
    )


def fit_implicit_als(
    data: Interactions, params: ImplicitAlsParams, context: Context
) -> ImplicitAls:
    rng = np.random.default_rng(params.seed)
    logs = np.log1p(data.values)
    gain = params.alpha / float(logs.mean(dtype=np.float64))
    boosts = data.with_values(np.float32(gain) * logs)
    user_factors = random_factors(data.user_counts, params.factors, _INITIAL_DEVIATION, rng)
    item_factors = zero_factors(data.n_items, params.factors)

    def update(rows: SparseRows, fixed: Floats, solved: Floats, steps: int) -> Floats:
        spectrum = diagonalize(fixed, solved, params.factors, context.pool)
        _solve_side(rows, fixed, solved, spectrum, params.regularization, steps, context.pool)
        return spectrum

    for epoch in context.steps(params.epochs):
        update(boosts.by_item, user_factors, item_factors, _STEPS)
        # Ending exactly makes a trained user equal to the fold-in of their history.
        steps = EXACT if epoch == params.epochs - 1 else _STEPS
        spectrum = update(boosts.by_user, item_factors, user_factors, steps)

    return ImplicitAls(
        user_offsets=np.zeros(data.n_users, np.float32),
        item_biases=np.zeros(data.n_items, np.float32),
        user_factors=user_factors,
        item_factors=item_factors,
        spectrum=spectrum,
        gain=gain,
        regularization=params.regularization,
    )


IMPLICIT_ALS = Algorithm(
    description="Learns each user's taste from what they touched, against all that they did not.",
    params=ImplicitAlsParams,
    fit=fit_implicit_als,
    memory=lambda data, params: 32 * len(data) + factor_bytes(data, params.factors),
)
