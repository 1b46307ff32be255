"""r̂ = μ + b_u + b_i + p_u·q_i, by stochastic gradient descent (Koren, 2008)."""

from collections.abc import Sequence

from pydantic import JsonValue

from app.data.interactions import History, Interactions
from app.data.storable import storable
from app.kernels.shared.arrays import Floats, Indices
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.factors.model import Taste, factor_bytes
from app.models.factors.params import Adaptive, DescentParams
from app.models.factors.ridge import Penalties, Regression, RidgeModel, Term, ones
from app.models.factors.training import Factorization


class BiasSvdParams(DescentParams):
    adaptive: Adaptive = True


@storable
class BiasSvd(RidgeModel):
    mean: float
    penalties: Penalties

    def regression(self, history: History, items: Indices) -> Regression:
        bias = Term(ones(len(items)), self.penalties.bias)
        factors = Term(self.item_factors[items], self.penalties.on_factors(len(history.items)))
        return Regression(self.mean + self.item_biases[items], [bias, factors])

    def taste(self, history: History, weights: Sequence[Floats]) -> Taste:
        bias, factors = weights
        return Taste(self.mean + bias.item(), factors[0])

    def details(self) -> dict[str, JsonValue]:
        return {"regularization": self.penalties.regularization, "prior": self.penalties.prior}


def fit_bias_svd(data: Interactions, params: BiasSvdParams, context: Context) -> BiasSvd:
    fit = Factorization(data, params, context, adaptive=params.adaptive)
    for rate in fit.rates():
        fit.run_epoch(rate)
    return BiasSvd(**fit.finish())


BIAS_SVD = Algorithm(
    description="The baseline, plus how well the item's traits match the user's taste.",
    params=BiasSvdParams,
    fit=fit_bias_svd,
    memory=lambda data, params: 24 * len(data) + factor_bytes(data, params.factors),
)
