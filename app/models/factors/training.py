"""The one loop of stochastic gradient descent, to which each model adds its own terms."""

from collections.abc import Callable, Iterator
from typing import Annotated, TypedDict

import numpy as np
from pydantic import Field

from app.data.interactions import Interactions
from app.kernels import sgd
from app.kernels.shared.arrays import Doubles, Floats, Integers
from app.kernels.shared.vectors import lanes_of
from app.models.baseline import default_baseline
from app.models.context import Context
from app.models.descent import Descent, standardize
from app.models.factors.model import random_factors
from app.models.factors.ridge import Penalties
from app.models.params import Epochs, Factors, Params, search

_INITIAL_DEVIATION = 0.01
# Biases start near their optimum, so they take smaller steps.
_BIAS_RATE = 0.3

LearningRate = Annotated[
    float,
    Field(
        gt=0,
        le=100,
        description="The size of the first epoch's steps, on ratings scaled to variance 1.",
        json_schema_extra=search(0.01, 0.1),
    ),
]
Decay = Annotated[float, Field(gt=0, le=1, description="Each epoch multiplies the rate by this.")]
Regularization = Annotated[
    float,
    Field(
        ge=0,
        le=10,
        description="The penalty on the factors, for each rating.",
        json_schema_extra=search(0.01, 0.2),
    ),
]
Prior = Annotated[
    float,
    Field(
        ge=0,
        le=1000,
        description="A further penalty for each user and item, which holds back the rare ones.",
        json_schema_extra=search(0.1, 10),
    ),
]


class DescentParams(Params):
    factors: Factors = 64
    epochs: Epochs = 20
    learning_rate: LearningRate = 0.07
    decay: Decay = 0.87
    regularization: Regularization = 0.04
    prior: Prior = 2


class Learned(TypedDict):
    """The fields of a `BiasSvd`, in the units of the ratings."""

    user_offsets: Floats
    item_biases: Floats
    user_factors: Floats
    item_factors: Floats
    mean: float
    penalties: Penalties


class Factorization:
    """b_u + b_i + p_u·q_i while it is being fitted, to targets of variance 1 in visiting order."""

    def __init__(self, data: Interactions, params: DescentParams, context: Context) -> None:
        self._params, self._context, self._mean = params, context, data.mean
        self.rng = rng = np.random.default_rng(params.seed)
        self.descent = Descent(data, rng, context.pool)
        self.targets, self.unit = standardize(self.descent.arrange(data.values), data.mean)
        base = default_baseline(data)
        self.penalties = Penalties(base.user_regularization, params.regularization, params.prior)
        self._bias_rate = _BIAS_RATE
        self.user_factors, self.item_factors = (
            random_factors(counts, params.factors, _INITIAL_DEVIATION, rng)
            for counts in (data.user_counts, data.item_counts)
        )
        self.user_terms = self._terms(base.user_biases, base.user_regularization, data.user_counts)
        self.item_terms = self._terms(base.item_biases, base.item_regularization, data.item_counts)

    def _terms(self, biases: Floats, damping: float, counts: Integers) -> Floats:
        terms = np.zeros((len(counts), sgd.TERMS), np.float32)
        terms[:, sgd.BIAS] = biases / self.unit
        terms[:, sgd.BIAS_PENALTY] = self.per_row(damping, counts, _BIAS_RATE)
        terms[:, sgd.FACTOR_PENALTY] = self.per_row(self.penalties.on_factors(counts), counts)
        return terms

    def per_row(self, whole: float | Doubles, counts: Integers, pace: float = 1) -> Floats:
        """The penalty at each step, when the whole is spread over a parameter's rows.

        It stops where a step would shrink the parameter past zero, and set it swinging.
        """
        most = 1 / (pace * self._params.learning_rate)
        return np.minimum(whole / np.maximum(counts, 1), most).astype(np.float32)

    def drop_biases(self) -> tuple[Floats, Floats]:
        """Hold the biases at zero from now on, and return the users' and the items' until now."""
        biases = self.user_terms[:, sgd.BIAS].copy(), self.item_terms[:, sgd.BIAS].copy()
        self.user_terms[:, sgd.BIAS] = self.item_terms[:, sgd.BIAS] = self._bias_rate = 0
        return biases

    def rates(self) -> Iterator[float]:
        """Each epoch's learning rate, reporting progress on the way."""
        for epoch in self._context.steps(self._params.epochs):
            yield self._params.learning_rate * self._params.decay**epoch

    def run_epoch(
        self,
        rate: float,
        *,
        anchors: Floats | None = None,
        variations: Callable[[slice], sgd.Variations | None] = lambda _span: None,
        tensor: Callable[[slice], tuple[sgd.Tensor, Floats] | None] = lambda _span: None,
        errors: Floats | None = None,
    ) -> None:
        """The options are those of `sgd.descend`, some as functions of a block's span of rows."""

        def descend(span: slice) -> float:
            return sgd.descend(
                self.descent.users[span], self.descent.items[span], self.targets[span],
                self.user_factors, self.item_factors, self.user_terms, self.item_terms,
                np.float32(rate), np.float32(rate * self._bias_rate), lanes_of(self.item_factors),
                anchors, variations(span), tensor(span), None if errors is None else errors[span],
            )  # fmt: skip

        self.descent.run_epoch(descend)

    def finish(self) -> Learned:
        """The users' factors take the unit, in place; the items' stay as they are."""
        self.user_factors *= self.unit
        return Learned(
            user_offsets=self._mean + self.unit * self.user_terms[:, sgd.BIAS],
            item_biases=self.unit * self.item_terms[:, sgd.BIAS],
            user_factors=self.user_factors,
            item_factors=self.item_factors,
            mean=self._mean,
            penalties=self.penalties,
        )
