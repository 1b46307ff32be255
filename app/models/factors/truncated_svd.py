"""The rank-f singular value decomposition of the ratings, with every gap filled by a mean.

The filled matrix A is never built: it is a sparse matrix plus one of rank one, which is all that
ARPACK needs. With A ≈ UΣVᵀ, q_i is a row of V and p_u = Vᵀa_u (Sarwar et al., 2000).
"""

from typing import Literal

import numpy as np
from pydantic import Field, JsonValue
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, eigsh

from app.data.interactions import History, Interactions
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats
from app.kernels.shared.vectors import zero_factors
from app.models.context import Context
from app.models.contract import Algorithm, Explanation
from app.models.factors.model import FactorModel, Taste, factor_bytes
from app.models.means import owner_means
from app.models.params import Params, search

_TOLERANCE = 1e-6
# A squared singular value below this share of the largest is rounding error.
_NEGLIGIBLE = 1e-13
_USUAL_PRODUCTS_PER_FACTOR = 4
_RATINGS_PER_PARAMETER = 3
_MOST_DEFAULT_FACTORS = 64


class TruncatedSvdParams(Params):
    factors: int | None = Field(
        None,
        ge=1,
        le=1024,
        description="The rank. Nothing else keeps this model from learning its gaps by heart, so "
        "by default it follows the number of ratings for each user and item.",
        json_schema_extra=search(2, 64),
    )
    fill: Literal["global", "user", "item"] = Field(
        "item", description="Whose mean rating stands in for each missing one."
    )


@storable
class TruncatedSvd(FactorModel):
    """A gap is filled with the user's level times the item's. The offsets and biases are zero."""

    item_levels: Floats
    projected_levels: Floats  # Vᵀ·item_levels
    stranger_level: float
    fills_by_user: bool

    def _level_and_residuals(self, history: History) -> tuple[float, Floats]:
        own = self.fills_by_user and len(history.items) > 0
        level = float(history.values.mean()) if own else self.stranger_level
        return level, history.values - level * self.item_levels[history.items]

    def fold_in(self, history: History) -> Taste:
        level, residuals = self._level_and_residuals(history)
        rated = residuals @ self.item_factors[history.items]
        return Taste(0.0, level * self.projected_levels + rated)

    def explain(self, state: Taste, history: History, item: int, time: float) -> Explanation:
        level, residuals = self._level_and_residuals(history)
        traits = self.item_factors[item]
        base = level * float(self.projected_levels @ traits)
        return Explanation(base, residuals * (self.item_factors[history.items] @ traits))

    def details(self) -> dict[str, JsonValue]:
        return {"factors": int(self.item_factors.any(axis=0).sum())}


def _rank(data: Interactions, params: TruncatedSvdParams) -> int:
    affordable = 1 + len(data) // (_RATINGS_PER_PARAMETER * (data.n_users + data.n_items))
    return params.factors or min(affordable, _MOST_DEFAULT_FACTORS)


class _Filled:
    """A = residuals + user_levels·item_levelsᵀ"""

    def __init__(self, data: Interactions, fill: str) -> None:
        self.user_levels, self.item_levels = np.ones(data.n_users), np.ones(data.n_items)
        if fill == "user":
            self.user_levels = owner_means(data.users, data.user_counts, data.values)
        elif fill == "item":
            self.item_levels = owner_means(data.items, data.item_counts, data.values)
        else:
            self.item_levels *= data.mean
        residuals = data.values - self.user_levels[data.users] * self.item_levels[data.items]
        shape = data.n_users, data.n_items
        self._residuals = csr_array((residuals, data.items, data.by_user.starts), shape)

    def times(self, right: Doubles) -> Doubles:
        filling = np.multiply.outer(self.user_levels, self.item_levels @ right)
        return self._residuals @ right + filling

    def gram_times(self, vector: Doubles) -> Doubles:
        left = self.times(vector)
        return left @ self._residuals + (self.user_levels @ left) * self.item_levels


def _right_vectors(filled: _Filled, rank: int, seed: int, context: Context) -> Doubles:
    """The leading eigenvectors of AᵀA, largest first, without those past the rank of A."""
    size = len(filled.item_levels)
    count, products = min(rank, size), 0

    def multiply(vector: Doubles) -> Doubles:
        nonlocal products
        products += 1
        context.report(products / (products + _USUAL_PRODUCTS_PER_FACTOR * count))
        return np.append(filled.gram_times(vector[:size]), 0)

    # ARPACK finds all eigenvectors but one, so the operator has a spare row and column of zeros.
    operator = LinearOperator((size + 1, size + 1), multiply, dtype=np.float64)
    start = multiply(np.random.default_rng(seed).normal(size=size + 1))
    if not start.any():
        return np.zeros((size, 0))
    values, vectors = eigsh(operator, count, v0=start, tol=_TOLERANCE)
    return vectors[:size, values > _NEGLIGIBLE * values.max()][:, ::-1]


def fit_truncated_svd(
    data: Interactions, params: TruncatedSvdParams, context: Context
) -> TruncatedSvd:
    filled, rank = _Filled(data, params.fill), _rank(data, params)
    vectors = _right_vectors(filled, rank, params.seed, context)
    user_factors = zero_factors(data.n_users, rank)
    item_factors = zero_factors(data.n_items, rank)
    user_factors[:, : vectors.shape[1]] = filled.times(vectors)
    item_factors[:, : vectors.shape[1]] = vectors
    return TruncatedSvd(
        user_offsets=np.zeros(data.n_users, np.float32),
        item_biases=np.zeros(data.n_items, np.float32),
        user_factors=user_factors,
        item_factors=item_factors,
        item_levels=filled.item_levels.astype(np.float32),
        projected_levels=(filled.item_levels @ item_factors).astype(np.float32),
        stranger_level=data.mean if params.fill == "user" else 1.0,
        fills_by_user=params.fill == "user",
    )


TRUNCATED_SVD = Algorithm(
    description="The classic decomposition of the rating matrix, with its gaps filled by means.",
    params=TruncatedSvdParams,
    fit=fit_truncated_svd,
    memory=lambda data, params: 40 * len(data) + 10 * factor_bytes(data, _rank(data, params)),
)
