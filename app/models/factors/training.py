"""The one loop of stochastic gradient descent, to which each model adds its own terms."""

from collections.abc import Callable, Iterator
from typing import TypedDict

import numpy as np

from app.data.interactions import Interactions
from app.kernels import sgd
from app.kernels.products import pair_products
from app.kernels.shared.arrays import Floats, Integers
from app.kernels.shared.vectors import lanes_of
from app.models.baseline import default_baseline
from app.models.context import Context
from app.models.descent import Descent
from app.models.factors.model import random_factors
from app.models.factors.overfit import OverfitCheck, penalty_rise
from app.models.factors.params import DescentParams
from app.models.factors.ridge import Penalties
from app.models.means import standardize

_INITIAL_DEVIATION = 0.01
# Biases start near their optimum, so they take smaller steps.
_BIAS_RATE = 0.3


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

    def __init__(
        self, data: Interactions, params: DescentParams, context: Context, *, adaptive: bool
    ) -> None:
        self._params, self._context, self._mean = params, context, data.mean
        self.rng = rng = np.random.default_rng(params.seed)
        probe = OverfitCheck(len(data), params.epochs, adaptive, rng)
        self._epochs_to_probe = probe.epochs
        self.descent = Descent(data, rng, context.pool, probe.rows)
        self.targets, self.unit = standardize(self.descent.arrange(data.values), data.mean)
        base = default_baseline(data)
        self._penalties = Penalties(base.user_regularization, params.regularization, params.prior)
        self._bias_rate = _BIAS_RATE
        self.user_factors, self.item_factors = (
            random_factors(counts, params.factors, _INITIAL_DEVIATION, rng)
            for counts in (data.user_counts, data.item_counts)
        )
        self._user_terms = self._terms(base.user_biases, base.user_regularization, data.user_counts)
        self._item_terms = self._terms(base.item_biases, base.item_regularization, data.item_counts)
        self._limit_penalties()

    def _terms(self, biases: Floats, damping: float, counts: Integers) -> Floats:
        """A penalty that is meant once per user or item is spread over their rows."""
        rows = np.maximum(counts, 1)
        terms = np.zeros((len(counts), sgd.TERMS), np.float32)
        terms[:, sgd.BIAS] = biases / self.unit
        terms[:, sgd.BIAS_PENALTY] = damping / rows
        terms[:, sgd.FACTOR_PENALTY] = self._penalties.on_factors(rows) / rows
        return terms

    def _limit_penalties(self) -> None:
        """A step that shrank a parameter past zero would set it swinging."""
        most = 1 / self._params.learning_rate
        for terms in self._user_terms, self._item_terms:
            terms[:, sgd.BIAS_PENALTY] = terms[:, sgd.BIAS_PENALTY].clip(max=most / _BIAS_RATE)
            terms[:, sgd.FACTOR_PENALTY] = terms[:, sgd.FACTOR_PENALTY].clip(max=most)

    def drop_biases(self) -> tuple[Floats, Floats]:
        """Hold the biases at zero from now on, and return the users' and the items' until now."""
        biases = self._user_terms[:, sgd.BIAS].copy(), self._item_terms[:, sgd.BIAS].copy()
        self._user_terms[:, sgd.BIAS] = self._item_terms[:, sgd.BIAS] = self._bias_rate = 0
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
        lanes = lanes_of(self.item_factors)

        def descend(span: slice, factor_rate: float = rate) -> float:
            return sgd.descend(
                self.descent.users[span], self.descent.items[span], self.targets[span],
                self.user_factors, self.item_factors, self._user_terms, self._item_terms,
                np.float32(factor_rate), np.float32(rate * self._bias_rate), lanes,
                anchors, variations(span), tensor(span), None if errors is None else errors[span],
            )  # fmt: skip

        if self._epochs_to_probe > 0:
            self._epochs_to_probe -= 1
            # The probe is hidden from the factors only: a rare user's bias needs every row.
            self.descent.run_epoch(descend, lambda span: descend(span, factor_rate=0))
            self._check_probe()
        else:
            self.descent.run_epoch(descend)

    def _check_probe(self) -> None:
        rows, lanes = self.descent.spare, lanes_of(self.item_factors)
        users, items = self.descent.users[rows], self.descent.items[rows]
        products = pair_products(self.user_factors, self.item_factors, users, items, lanes)
        errors = self.targets[rows] - products
        errors -= self._user_terms[users, sgd.BIAS] + self._item_terms[items, sgd.BIAS]
        if (rise := penalty_rise(errors, products)) > 1:
            self._penalties = self._penalties.raised(rise)
            self._user_terms[:, sgd.FACTOR_PENALTY] *= rise
            self._item_terms[:, sgd.FACTOR_PENALTY] *= rise
            self._limit_penalties()

    def finish(self) -> Learned:
        """The users' factors take the unit, in place; the items' stay as they are."""
        self.user_factors *= self.unit
        return Learned(
            user_offsets=self._mean + self.unit * self._user_terms[:, sgd.BIAS],
            item_biases=self.unit * self._item_terms[:, sgd.BIAS],
            user_factors=self.user_factors,
            item_factors=self.item_factors,
            mean=self._mean,
            penalties=self._penalties,
        )
