"""SVD++ (Koren, 2008): r̂ = μ + b_u + b_i + q_i·(p_u + z_u), with z_u = |N(u)|^−½ Σ y_j."""

from collections.abc import Sequence

from app.data.interactions import History, Interactions
from app.data.storable import storable
from app.kernels.shared.arrays import Floats, Indices
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.factors.bias_svd import BiasSvd, BiasSvdParams
from app.models.factors.implied import ImpliedRegularization, ImpliedTastes, shares_of
from app.models.factors.model import Taste, factor_bytes
from app.models.factors.params import Prior, Regularization
from app.models.factors.ridge import Regression
from app.models.factors.training import Factorization


class SvdppParams(BiasSvdParams):
    regularization: Regularization = 0.035
    prior: Prior = 3
    implied_regularization: ImpliedRegularization = 3


@storable
class Svdpp(BiasSvd):
    """A user's factors are stored as the sum p_u + z_u."""

    implied_factors: Floats  # y

    def regression(self, history: History, items: Indices) -> Regression:
        expected, (bias, factors), *_ = super().regression(history, items)
        shares = shares_of(self.implied_factors, history)
        return Regression(expected, [bias, factors], factors.features, shares)

    def taste(self, history: History, weights: Sequence[Floats]) -> Taste:
        offset, own = super().taste(history, weights)
        return Taste(offset, own + shares_of(self.implied_factors, history).sum(axis=0))


def fit_svdpp(data: Interactions, params: SvdppParams, context: Context) -> Svdpp:
    fit = Factorization(data, params, context, adaptive=params.adaptive)
    implied = ImpliedTastes(data, params.factors, params.implied_regularization, context.pool)
    for rate in fit.rates():
        fit.run_epoch(rate, anchors=implied.tastes)
        implied.refit(fit.user_factors)
    return Svdpp(**fit.finish(), implied_factors=fit.unit * implied.item_factors)


SVDPP = Algorithm(
    description="bias_svd, which also learns a user's taste from which items they chose to rate.",
    params=SvdppParams,
    fit=fit_svdpp,
    memory=lambda data, params: 40 * len(data) + 6 * factor_bytes(data, params.factors),
)
