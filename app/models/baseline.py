"""r̂ = μ + b_u + b_i, by alternating ridge regressions (Koren, 2008)."""

import numpy as np
from pydantic import Field, JsonValue

from app.data.interactions import History, Interactions
from app.data.storable import storable
from app.kernels.biases import sum_residuals
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers
from app.models.context import Context
from app.models.contract import Algorithm, Explanation, Model
from app.models.params import Epochs, Params, search

_FIRST_GUESS = 5.0
_LEAST_REGULARIZATION, _MOST_REGULARIZATION = 0.5, 200.0


class BaselineParams(Params):
    epochs: Epochs = 5
    user_regularization: float | None = Field(
        None,
        ge=0,
        le=1e6,
        description="A user's bias is damped as if by this many average ratings. "
        "By default it is estimated from the data.",
        json_schema_extra=search(0.5, 50),
    )
    item_regularization: float | None = Field(
        None, ge=0, le=1e6, description="The same for items.", json_schema_extra=search(0.5, 50)
    )


@storable
class Baseline(Model[float]):
    """A user's state is their bias."""

    mean: float
    user_biases: Floats
    item_biases: Floats
    user_regularization: float
    item_regularization: float

    @property
    def n_items(self) -> int:
        return len(self.item_biases)

    def user_state(self, user: int) -> float:
        return float(self.user_biases[user])

    def fold_in(self, history: History) -> float:
        return float(self._shares(history).sum())

    def _shares(self, history: History) -> Floats:
        """What each rating adds to the user's bias."""
        residuals = history.values - np.float32(self.mean) - self.item_biases[history.items]
        return np.divide(residuals, len(residuals) + self.user_regularization, dtype=np.float32)

    def score(self, state: float, items: Indices, times: Doubles) -> Floats:
        return self.item_biases[items] + np.float32(self.mean + state)

    def score_pairs(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        return self.item_biases.take(items) + (self.user_biases.take(users) + np.float32(self.mean))

    def score_partly_known(self, users: Integers, items: Integers) -> Floats:
        """`score_pairs`, where an index of −1 has no bias."""
        biases = self.user_biases[users] * (users >= 0) + self.item_biases[items] * (items >= 0)
        return biases + np.float32(self.mean)

    def explain(self, state: float, history: History, item: int, time: float) -> Explanation:
        return Explanation(self.mean + self.item_biases.item(item), self._shares(history))

    def details(self) -> dict[str, JsonValue]:
        return {
            "user_regularization": self.user_regularization,
            "item_regularization": self.item_regularization,
        }


class _Side:
    """The biases of the users, or of the items, while they are being fitted."""

    def __init__(self, labels: Indices, counts: Integers, regularization: float | None) -> None:
        self.labels, self.counts = labels, counts
        self.adapts = regularization is None
        self.regularization = _FIRST_GUESS if regularization is None else regularization
        self.biases = np.zeros(len(counts))

    @property
    def weights(self) -> Doubles:
        return np.maximum(self.counts + self.regularization, 1)

    @property
    def freedom(self) -> float:
        """The effective number of parameters."""
        return float((self.counts / self.weights).sum())

    def refit(self, data: Interactions, other: "_Side") -> None:
        sums, squares = sum_residuals(
            self.labels, other.labels, data.values, data.mean + other.biases, len(self.counts)
        )
        if self.adapts:
            # MacKay's update of noise variance / bias variance, which maximises the evidence.
            biases = sums / self.weights
            unexplained = squares - biases @ (2 * sums - self.counts * biases)
            noise = unexplained / max(len(data) - self.freedom - other.freedom, 1)
            if (spread := biases @ biases / self.freedom) > 0:
                ratio = np.clip(noise / spread, _LEAST_REGULARIZATION, _MOST_REGULARIZATION)
                self.regularization = float(ratio)
        self.biases = sums / self.weights


def fit_baseline(data: Interactions, params: BaselineParams, context: Context) -> Baseline:
    users = _Side(data.users, data.user_counts, params.user_regularization)
    items = _Side(data.items, data.item_counts, params.item_regularization)
    for _ in context.steps(params.epochs):
        items.refit(data, users)
        users.refit(data, items)
    return Baseline(
        data.mean,
        users.biases.astype(np.float32),
        items.biases.astype(np.float32),
        users.regularization,
        items.regularization,
    )


def default_baseline(data: Interactions) -> Baseline:
    """b_ui, for the models that build on it. It is fitted once per data set."""
    return data.derived(_fit_default)


def _fit_default(data: Interactions) -> Baseline:
    return fit_baseline(data, BaselineParams(), Context())


BASELINE = Algorithm(
    description="The mean rating, plus how generous the user is and how good the item is.",
    params=BaselineParams,
    fit=fit_baseline,
    memory=lambda data, _: 64 * (data.n_users + data.n_items),
)
