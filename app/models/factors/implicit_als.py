"""Weighted matrix factorisation for implicit feedback (Hu, Koren and Volinsky, 2008).

It minimises Σ c_ui (p_ui − x_u·y_i)² + Σ λ_u‖x_u‖² + Σ λ_i‖y_i‖² over all pairs, where p_ui is 1
for a liked pair and 0 otherwise, and the confidence c_ui is 1 + α·r_ui or 1 + α·log(1 + r_ui/ε).
A row's penalty may grow with its total confidence, as λ_u ∝ (Σ_i c_ui)^ν (Rendle et al., 2021).
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, JsonValue

from app.compute.pool import Pool
from app.data.interactions import History, Interactions, SparseRows
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats
from app.kernels.shared.vectors import zero_factors
from app.models.context import Context
from app.models.contract import Algorithm, Explanation
from app.models.factors.model import FactorModel, Taste, factor_bytes, random_factors
from app.models.factors.solver import EXACT, diagonalize, solve
from app.models.params import Epochs, Factors, RankingParams, search
from app.models.strengths import StrengthCurve, fit_curve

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


@storable
class Penalty:
    """λ for the rows of one side: `average`, times a row's relative total confidence to a power."""

    average: float
    power: float
    mean_confidence: float

    def of(self, boosts: SparseRows, columns: int) -> Floats:
        if self.power == 0:
            return np.full(len(boosts.starts) - 1, self.average, np.float32)
        running = np.concatenate(([0], np.cumsum(boosts.values, dtype=np.float64)))
        confidences = 1 + np.diff(running[boosts.starts]) / columns
        penalties = self.average * (confidences / self.mean_confidence) ** self.power
        return penalties.astype(np.float32)


@storable
class ImplicitAls(FactorModel):
    """The item factors are rotated so that YᵀY is the diagonal matrix of `spectrum`."""

    spectrum: Floats
    curve: StrengthCurve
    alpha: float
    penalty: Penalty

    def _boosts(self, history: History) -> SparseRows:
        boosts = np.float32(self.alpha) * self.curve.of(history.values)
        return SparseRows(np.array([0, len(boosts)]), history.items, boosts)

    def fold_in(self, history: History) -> Taste:
        boosts = self._boosts(history)
        ridges = self.penalty.of(boosts, self.n_items)
        vector = zero_factors(1, len(self.spectrum))
        _solve_side(boosts, ridges, self.item_factors, vector, self.spectrum, EXACT)
        return Taste(0.0, vector[0])

    def explain(self, state: Taste, history: History, item: int, time: float) -> Explanation:
        """p̂_ui = Σ_j (y_iᵀ Wᵘ y_j) c_uj, with Wᵘ = (YᵀCᵘY + λI)⁻¹."""
        boosts = self._boosts(history)
        liked: Doubles = self.item_factors[history.items].astype(np.float64)
        system = (liked.T * boosts.values) @ liked
        system += np.diag(self.spectrum + self.penalty.of(boosts, self.n_items))
        similarities = liked @ np.linalg.solve(system, self.item_factors[item])
        return Explanation(0.0, (similarities * (1 + boosts.values)).astype(np.float32))

    def details(self) -> dict[str, JsonValue]:
        return {"alpha": self.alpha, "regularization": self.penalty.average}


def _solve_side(
    boosts: SparseRows,
    ridges: Floats,
    fixed: Floats,
    solved: Floats,
    spectrum: Floats,
    steps: int,
    pool: Pool | None = None,
) -> None:
    """x_u = (YᵀY + Yᵀ(Cᵘ − I)Y + λ_u I)⁻¹ YᵀCᵘp(u), where the boosts are c_ui − 1."""
    solve(
        boosts,
        boosts.values + 1,
        ridges=ridges,
        diagonal=spectrum,
        mean_squares=spectrum / np.float32(len(fixed)),
        fixed=fixed,
        solved=solved,
        steps=steps,
        pool=pool,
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
    user_ridges = penalty.of(boosts.by_user, data.n_items)
    item_ridges = penalty.of(boosts.by_item, data.n_users)
    rng = np.random.default_rng(params.seed)
    user_factors = random_factors(data.user_counts, params.factors, _INITIAL_DEVIATION, rng)
    item_factors = zero_factors(data.n_items, params.factors)

    def update(
        rows: SparseRows, ridges: Floats, fixed: Floats, solved: Floats, steps: int
    ) -> Floats:
        spectrum = diagonalize(fixed, solved, params.factors, context.pool)
        _solve_side(rows, ridges, fixed, solved, spectrum, steps, context.pool)
        return spectrum

    for epoch in context.steps(params.epochs):
        update(boosts.by_item, item_ridges, user_factors, item_factors, _STEPS)
        # Ending exactly makes a trained user equal to the fold-in of their history.
        steps = EXACT if epoch == params.epochs - 1 else _STEPS
        spectrum = update(boosts.by_user, user_ridges, item_factors, user_factors, steps)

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
