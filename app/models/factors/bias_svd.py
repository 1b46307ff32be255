"""r̂ = μ + b_u + b_i + p_u·q_i, by stochastic gradient descent (Koren, 2008)."""

import numpy as np
from pydantic import Field

from app.data.interactions import History, Interactions
from app.data.storable import storable
from app.kernels import sgd
from app.kernels.shared.arrays import Floats, Integers
from app.kernels.shared.vectors import lanes_of
from app.models.baseline import default_baseline
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.descent import Descent, standardize
from app.models.factors.model import FactorModel, Taste, factor_bytes, random_factors
from app.models.params import Epochs, Factors, Params, search

_INITIAL_DEVIATION = 0.01
# Biases start near their optimum, so they take smaller steps.
_BIAS_RATE = 0.3


class BiasSvdParams(Params):
    factors: Factors = 64
    epochs: Epochs = 20
    learning_rate: float = Field(
        0.07,
        gt=0,
        le=100,
        description="The size of the first epoch's steps, on ratings scaled to variance 1.",
        json_schema_extra=search(0.01, 0.1),
    )
    decay: float = Field(0.87, gt=0, le=1, description="Each epoch multiplies the rate by this.")
    regularization: float = Field(
        0.04,
        ge=0,
        le=10,
        description="The penalty on the factors, for each rating.",
        json_schema_extra=search(0.01, 0.2),
    )
    prior: float = Field(
        2,
        ge=0,
        le=1000,
        description="A further penalty for each user and item, which holds back the rare ones.",
        json_schema_extra=search(0.1, 10),
    )


@storable
class BiasSvd(FactorModel):
    mean: float
    regularization: float
    prior: float
    bias_regularization: float

    def fold_in(self, history: History) -> Taste:
        """The ridge regression that descent approaches, with the items held still."""
        count = len(history.items)
        features = np.ones((count, self.item_factors.shape[1] + 1))
        features[:, :-1] = self.item_factors[history.items]
        penalties = np.full(features.shape[1], self.regularization * count + self.prior + 1e-6)
        penalties[-1] = self.bias_regularization
        residuals = history.values - self.mean - self.item_biases[history.items]
        weights = np.linalg.solve(
            features.T @ features + np.diag(penalties), features.T @ residuals
        )
        return Taste(self.mean + weights[-1], weights[:-1].astype(np.float32))


def _terms(biases: Floats, damping: float, counts: Integers, params: BiasSvdParams) -> Floats:
    """A penalty that is meant once per user or item is spread over their rows."""
    rows = np.maximum(counts, 1)
    terms = np.zeros((len(counts), sgd.TERMS), np.float32)
    terms[:, sgd.BIAS] = biases
    terms[:, sgd.BIAS_PENALTY] = damping / rows
    terms[:, sgd.FACTOR_PENALTY] = params.regularization + params.prior / rows
    return terms


def fit_bias_svd(data: Interactions, params: BiasSvdParams, context: Context) -> BiasSvd:
    rng = np.random.default_rng(params.seed)
    base = default_baseline(data)
    descent = Descent(data, rng, context.pool)
    targets, unit = standardize(descent.arrange(data.values), data.mean)
    user_factors = random_factors(data.user_counts, params.factors, _INITIAL_DEVIATION, rng)
    item_factors = random_factors(data.item_counts, params.factors, _INITIAL_DEVIATION, rng)
    user_terms = _terms(base.user_biases / unit, base.user_regularization, data.user_counts, params)
    item_terms = _terms(base.item_biases / unit, base.item_regularization, data.item_counts, params)

    def descend(span: slice) -> float:
        return sgd.descend(
            descent.users[span], descent.items[span], targets[span],
            user_factors, item_factors, user_terms, item_terms,
            np.float32(rate), np.float32(rate * _BIAS_RATE), lanes_of(item_factors),
        )  # fmt: skip

    for epoch in context.steps(params.epochs):
        rate = params.learning_rate * params.decay**epoch
        descent.run_epoch(descend)

    user_factors *= unit
    return BiasSvd(
        user_offsets=data.mean + unit * user_terms[:, sgd.BIAS],
        item_biases=unit * item_terms[:, sgd.BIAS],
        user_factors=user_factors,
        item_factors=item_factors,
        mean=data.mean,
        regularization=params.regularization,
        prior=params.prior,
        bias_regularization=base.user_regularization,
    )


BIAS_SVD = Algorithm(
    description="The baseline, plus how well the item's traits match the user's taste.",
    params=BiasSvdParams,
    fit=fit_bias_svd,
    memory=lambda data, params: 24 * len(data) + factor_bytes(data, params.factors),
)
