"""r̂ = p_u·q_i, with no mean and no biases (Funk, 2006).

Each rating takes the steps p ← p + α(e·q − λp) and q ← q + α(e·p − λq), both from the old values.
The `prior` is an addition, which 0 removes: it pulls toward the typical user or item, since a
pull toward zero would lower every prediction for the rare ones.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from app.data.interactions import History, Interactions
from app.data.storable import storable
from app.kernels.shared.arrays import Floats, Indices
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.factors.model import Taste, factor_bytes
from app.models.factors.params import Decay, DescentParams, LearningRate, Prior
from app.models.factors.ridge import Penalties, Regression, RidgeModel, Term
from app.models.factors.training import Factorization
from app.models.params import Epochs

# Steps along the first factor grow with mean / deviation. Past this ratio they are held back.
_USUAL_LEVEL = 4


class FunkSvdParams(DescentParams):
    epochs: Epochs = 40
    learning_rate: LearningRate = 0.04
    decay: Decay = 0.93
    prior: Prior = 5


@storable
class FunkSvd(RidgeModel):
    """The offsets and biases are all zero."""

    typical_user: Floats
    penalties: Penalties

    def _centre(self, history: History) -> Floats:
        """Where the two penalties balance: one pulls toward zero, one toward the typical user."""
        whole = self.penalties.on_factors(len(history.items))
        return self.typical_user * (self.penalties.prior / whole if whole else 1)

    def regression(self, history: History, items: Indices) -> Regression:
        traits = self.item_factors[items]
        penalty = self.penalties.on_factors(len(history.items))
        return Regression(traits @ self._centre(history), [Term(traits, penalty)])

    def taste(self, history: History, weights: Sequence[Floats]) -> Taste:
        return Taste(0.0, self._centre(history) + weights[0][0])

    @cached_property
    def _without_level(self) -> Self:
        traits = self.item_factors.copy()
        traits[:, 0] = 0
        return replace(self, item_factors=traits)

    def similar(self, items: Indices, time: float) -> Floats:
        """The first factor, which carries the mean rating, would make all items look alike."""
        return RidgeModel.similar(self._without_level, items, time)


def _shrink(factors: Floats, typical: float, keep: float) -> None:
    """Move every row toward (typical, 0, 0, …)."""
    factors *= keep
    factors[:, 0] += (1 - keep) * typical


def fit_funk_svd(data: Interactions, params: FunkSvdParams, context: Context) -> FunkSvd:
    fit = Factorization(data, params.model_copy(update={"prior": 0}), context, adaptive=False)
    level = data.mean / fit.unit
    fit.targets += level
    # The first factors start as the product nearest to the baseline, whose biases then go.
    typical_user = math.sqrt(max(abs(level), 1))
    typical_item = level / typical_user
    user_biases, item_biases = fit.drop_biases()
    fit.user_factors[:, 0] = typical_user + user_biases * typical_item / typical_user**2
    fit.item_factors[:, 0] = typical_item + item_biases / typical_user

    for full_rate in fit.rates():
        rate = full_rate * _USUAL_LEVEL / max(abs(level), _USUAL_LEVEL)
        _shrink(fit.user_factors, typical_user, math.exp(-rate * params.prior))
        _shrink(fit.item_factors, typical_item, math.exp(-rate * params.prior))
        fit.run_epoch(rate)

    typical = np.zeros_like(fit.user_factors[0])
    typical[0] = fit.unit * typical_user
    return FunkSvd(
        user_offsets=np.zeros(data.n_users, np.float32),
        item_biases=np.zeros(data.n_items, np.float32),
        user_factors=fit.finish()["user_factors"],
        item_factors=fit.item_factors,
        typical_user=typical,
        penalties=Penalties(0.0, params.regularization, params.prior),
    )


FUNK_SVD = Algorithm(
    description="How well the item's traits match the user's taste, and nothing else.",
    params=FunkSvdParams,
    fit=fit_funk_svd,
    memory=lambda data, params: 24 * len(data) + factor_bytes(data, params.factors),
)
