"""An item neighbourhood whose weights are factorised, w_ij = x_i·y_j (Paterek, 2007; Koren, 2010):

r̂ = μ + b_u + b_i + |N(u)|^−½ x_i·Σ y_j, with p_u·q_i as an optional further term.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from app.data.interactions import History, Interactions
from app.data.storable import storable
from app.kernels.shared.arrays import Floats, Indices
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.factors.bias_svd import BiasSvdParams
from app.models.factors.implied import ImpliedRegularization, ImpliedTastes
from app.models.factors.model import Taste, factor_bytes
from app.models.factors.params import Decay, Regularization
from app.models.factors.ridge import Regression
from app.models.factors.svdpp import Svdpp
from app.models.factors.training import Factorization
from app.models.params import Epochs

# How freely a fold-in may move z_u, next to factors that are the user's own.
_BENDING = 0.5


class FactoredKnnParams(BiasSvdParams):
    epochs: Epochs = 30
    decay: Decay = 0.93
    regularization: Regularization = 0.03
    implied_regularization: ImpliedRegularization = 0.05
    user_factors: bool = Field(
        False, description="Add the term of bias_svd, with as many factors again."
    )

    @property
    def width(self) -> int:
        return self.factors * (2 if self.user_factors else 1)


@storable
class FactoredKnn(Svdpp):
    """A user's factors are z_u followed by any p_u; an item's are x_i followed by any q_i."""

    tied: int  # the length of z_u

    def regression(self, history: History, items: Indices) -> Regression:
        """Retraining would bend y toward these ratings. A stiff correction to z_u stands for it."""
        regression = super().regression(history, items)
        bias, factors = regression.terms
        features = factors.features.copy()
        features[:, : self.tied] *= _BENDING
        return regression._replace(terms=[bias, factors._replace(features=features)])

    def taste(self, history: History, weights: Sequence[Floats]) -> Taste:
        bias, factors = weights[0], weights[1].copy()
        factors[:, : self.tied] *= _BENDING
        return super().taste(history, [bias, factors])


def fit_factored_knn(
    data: Interactions, params: FactoredKnnParams, context: Context
) -> FactoredKnn:
    wide = params.model_copy(update={"factors": params.width})
    fit = Factorization(data, wide, context, adaptive=params.adaptive)
    implied = ImpliedTastes(data, params.factors, params.implied_regularization, context.pool)
    tied = np.s_[:, : params.factors]
    for rate in fit.rates():
        fit.run_epoch(rate)
        implied.refit(fit.user_factors)
        fit.user_factors[tied] = implied.tastes[tied]
    implied_factors = np.zeros_like(fit.item_factors)
    implied_factors[tied] = fit.unit * implied.item_factors[tied]
    return FactoredKnn(**fit.finish(), implied_factors=implied_factors, tied=params.factors)


FACTORED_KNN = Algorithm(
    description="Learns how having rated one item bears on the rating of another.",
    params=FactoredKnnParams,
    fit=fit_factored_knn,
    memory=lambda data, params: 40 * len(data) + 6 * factor_bytes(data, params.width),
)
