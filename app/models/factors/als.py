"""r̂ = μ + b_u + b_i + p_u·q_i, by alternating least squares (Zhou et al., 2008).

With the items held still, each user's bias and factors are one ridge regression, with a penalty
on the factors that grows with the number of ratings; then the two sides change places.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from app.data.interactions import Interactions, SparseRows
from app.kernels.products import pair_products
from app.kernels.shared.arrays import Floats, Mask
from app.kernels.shared.vectors import lanes_of, zero_factors
from app.models.baseline import default_baseline
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.factors.bias_svd import BiasSvd
from app.models.factors.model import factor_bytes, random_factors
from app.models.factors.overfit import OverfitCheck, penalty_rise
from app.models.factors.params import Adaptive, Prior, Regularization
from app.models.factors.partition import Partition
from app.models.factors.ridge import Penalties
from app.models.factors.solver import solve
from app.models.means import standardize
from app.models.params import Epochs, Factors, Params

_INITIAL_DEVIATION = 0.03
_STEPS = 2
_LEAST_PRIOR = 1e-3


class AlsParams(Params):
    factors: Factors = 64
    epochs: Epochs = 10
    regularization: Regularization = 0.035
    prior: Prior = 8
    adaptive: Adaptive = True


class _Side:
    """The users or the items. A vector is a row's factors and one more column, for its bias.

    The solver has one penalty per row and one per column. Dividing a row's equations by its count
    turns the penalty for each rating into the latter. The bias meets a constant on the other side,
    whose size turns the prior into the bias's own penalty.
    """

    def __init__(
        self,
        rows: SparseRows,
        vectors: Floats,
        biases: Floats,
        damping: float,
        factors: int,
        context: Context,
    ) -> None:
        self.vectors, self.biases = vectors, biases
        self._damping, self._bias_column = damping, factors
        self._counts = np.diff(rows.starts)
        self._shares = np.reciprocal(np.maximum(self._counts, 1), dtype=np.float32)
        self._weights = np.empty(len(rows.values), np.float32)
        self._partition = Partition(rows, context)
        self._placed_shares = self._partition.place_by_row(self._shares)

    def leave_out(self, ratings: Mask) -> None:
        """Weigh each rating by its row's share, but these by 0."""
        np.multiply(np.repeat(self._shares, self._counts), ~ratings, out=self._weights)
        self._placed_weights = self._partition.place_by_entry(self._weights)

    def refit(self, other: "_Side", penalties: Penalties, context: Context) -> None:
        prior = max(penalties.prior, _LEAST_PRIOR)
        constant = math.sqrt(prior / self._damping)
        other.vectors[:, self._bias_column] = constant
        self.vectors[:, self._bias_column] = self.biases / constant
        by_column = np.zeros(self.vectors.shape[1], np.float32)
        by_column[: self._bias_column] = penalties.regularization
        step = partial(
            _solve_part,
            prior=prior,
            diagonal=by_column,
            mean_squares=np.einsum("nf,nf->f", other.vectors, other.vectors) / len(other.vectors),
            fixed=other.vectors,
            fixed_biases=other.biases,
        )
        placed = self._placed_shares, self._placed_weights
        self._partition.improve(self.vectors, step, placed, context)
        self.biases = self.vectors[:, self._bias_column] * constant
        self.vectors[:, self._bias_column] = 0

    def factors(self) -> Floats:
        factors = zero_factors(len(self.vectors), self._bias_column)
        factors[:] = self.vectors[:, : factors.shape[1]]
        factors[:, self._bias_column :] = 0
        return factors


def _solve_part(
    rows: SparseRows,
    shares: Floats,
    weights: Floats,
    *,
    prior: float,
    fixed_biases: Floats,
    **system: Any,
) -> None:
    targets = rows.values - fixed_biases.take(rows.columns)
    targets *= weights
    ridges = np.float32(prior) * shares
    solve(replace(rows, values=weights), targets, ridges=ridges, steps=_STEPS, **system)


def fit_als(data: Interactions, params: AlsParams, context: Context) -> BiasSvd:
    rng = np.random.default_rng(params.seed)
    base = default_baseline(data)
    targets, unit = standardize(data.values, data.mean)
    scaled = data.with_values(targets)
    penalties = Penalties(base.user_regularization, params.regularization, params.prior)

    def side(rows: SparseRows, biases: Floats, damping: float) -> _Side:
        vectors = random_factors(np.diff(rows.starts), params.factors + 1, _INITIAL_DEVIATION, rng)
        return _Side(rows, vectors, biases / unit, damping, params.factors, context)

    users = side(scaled.by_user, base.user_biases, base.user_regularization)
    items = side(scaled.by_item, base.item_biases, base.item_regularization)
    probe = OverfitCheck(len(data), params.epochs, params.adaptive, rng)
    probe_users, probe_items = data.users[probe.rows], data.items[probe.rows]

    def leave_out_probe(out: bool) -> None:
        ratings = np.zeros(len(data), np.bool_)
        ratings[probe.rows] = out
        users.leave_out(ratings)
        items.leave_out(ratings.take(scaled.item_order))

    for epoch in context.steps(params.epochs):
        if epoch in (0, probe.epochs):
            leave_out_probe(epoch < probe.epochs)
        during = context.at(epoch / params.epochs)
        items.refit(users, penalties, during)
        users.refit(items, penalties, during)
        if epoch < probe.epochs:
            lanes = lanes_of(users.vectors)
            products = pair_products(users.vectors, items.vectors, probe_users, probe_items, lanes)
            biases = users.biases[probe_users] + items.biases[probe_items]
            rise = penalty_rise(targets[probe.rows] - biases - products, products)
            penalties = penalties.raised(rise)

    return BiasSvd(
        user_offsets=data.mean + unit * users.biases,
        item_biases=unit * items.biases,
        user_factors=unit * users.factors(),
        item_factors=items.factors(),
        mean=data.mean,
        penalties=penalties,
    )


ALS = Algorithm(
    description="The model of bias_svd, solved side by side in turn, with no learning rate.",
    params=AlsParams,
    fit=fit_als,
    memory=lambda data, params: 40 * len(data) + 3 * factor_bytes(data, params.factors + 1),
)
