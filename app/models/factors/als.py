"""r̂ = μ + b_u + b_i + p_u·q_i, by alternating least squares (Zhou et al., 2008).

With the items held still, each user's bias and factors are one ridge regression, with a penalty
on the factors that grows with the number of ratings; then the two sides change places.
"""

import math

import numpy as np

from app.compute.pool import Pool
from app.data.interactions import Interactions, SparseRows
from app.kernels.shared.arrays import Floats
from app.kernels.shared.vectors import zero_factors
from app.models.baseline import default_baseline
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.descent import standardize
from app.models.factors.bias_svd import BiasSvd
from app.models.factors.model import factor_bytes, random_factors
from app.models.factors.ridge import Penalties
from app.models.factors.solver import solve
from app.models.factors.training import Prior, Regularization
from app.models.params import Epochs, Factors, Params

_INITIAL_DEVIATION = 0.03
_STEPS = 2
_LEAST_PRIOR = 1e-3


class AlsParams(Params):
    factors: Factors = 64
    epochs: Epochs = 10
    regularization: Regularization = 0.035
    prior: Prior = 8


class _Side:
    """The users or the items. A vector is a row's factors and one more column, for its bias.

    The solver has one penalty per row and one per column. Dividing a row's equations by its count
    turns the penalty for each rating into the latter. The bias meets a constant on the other side,
    whose size turns the prior into the bias's own penalty.
    """

    def __init__(
        self, rows: SparseRows, vectors: Floats, biases: Floats, damping: float, params: AlsParams
    ) -> None:
        self.vectors, self.biases = vectors, biases
        self._ratings, self._bias_column = rows.values, params.factors
        counts = np.diff(rows.starts)
        shares = 1 / np.maximum(counts, 1).astype(np.float32)
        self._weights = SparseRows(rows.starts, rows.columns, np.repeat(shares, counts))
        prior = max(params.prior, _LEAST_PRIOR)
        self._row_penalties = prior * shares
        self._column_penalties = np.zeros(vectors.shape[1], np.float32)
        self._column_penalties[: params.factors] = params.regularization
        self._constant = math.sqrt(prior / damping)

    def refit(self, other: "_Side", pool: Pool) -> None:
        other.vectors[:, self._bias_column] = self._constant
        self.vectors[:, self._bias_column] = self.biases / self._constant
        targets = self._ratings - other.biases.take(self._weights.columns)
        targets *= self._weights.values
        solve(
            self._weights,
            targets,
            ridges=self._row_penalties,
            diagonal=self._column_penalties,
            mean_squares=np.einsum("nf,nf->f", other.vectors, other.vectors) / len(other.vectors),
            fixed=other.vectors,
            solved=self.vectors,
            steps=_STEPS,
            pool=pool,
        )
        self.biases = self.vectors[:, self._bias_column] * self._constant

    def factors(self) -> Floats:
        factors = zero_factors(len(self.vectors), self._bias_column)
        factors[:, : self._bias_column] = self.vectors[:, : self._bias_column]
        return factors


def fit_als(data: Interactions, params: AlsParams, context: Context) -> BiasSvd:
    rng = np.random.default_rng(params.seed)
    base = default_baseline(data)
    targets, unit = standardize(data.values, data.mean)
    scaled = data.with_values(targets)

    def side(rows: SparseRows, biases: Floats, damping: float) -> _Side:
        vectors = random_factors(np.diff(rows.starts), params.factors + 1, _INITIAL_DEVIATION, rng)
        return _Side(rows, vectors, biases / unit, damping, params)

    users = side(scaled.by_user, base.user_biases, base.user_regularization)
    items = side(scaled.by_item, base.item_biases, base.item_regularization)
    for _ in context.steps(params.epochs):
        items.refit(users, context.pool)
        users.refit(items, context.pool)
    return BiasSvd(
        user_offsets=data.mean + unit * users.biases,
        item_biases=unit * items.biases,
        user_factors=unit * users.factors(),
        item_factors=items.factors(),
        mean=data.mean,
        penalties=Penalties(base.user_regularization, params.regularization, params.prior),
    )


ALS = Algorithm(
    description="The model of bias_svd, solved side by side in turn, with no learning rate.",
    params=AlsParams,
    fit=fit_als,
    memory=lambda data, params: 40 * len(data) + 3 * factor_bytes(data, params.factors + 1),
)
