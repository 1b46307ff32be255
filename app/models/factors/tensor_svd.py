"""A factorisation of the tensor of users, items and time bins (TSVD; Xiang, 2012, chapter 8):

r̂(t) = μ + b_u + b_i + b_t + p_u·q_i + x_u·y_t + s_i·z_t + Σ_f g_uf h_if l_tf
"""

import numpy as np
from pydantic import Field

from app.data.interactions import Interactions
from app.kernels.sgd import CURVATURE, PAIR, Tensor
from app.kernels.shared.arrays import Floats, Integers
from app.kernels.shared.vectors import lanes_of, padded_width
from app.models.context import Context
from app.models.contract import Algorithm
from app.models.factors.bias_svd import BIAS_SVD, BiasSvd, BiasSvdParams
from app.models.factors.effects import Effect, refit_effects
from app.models.factors.model import factor_bytes, random_factors
from app.models.factors.tensor_model import TensorSvd
from app.models.factors.timeline import Bins, cut_into_bins, timed_share
from app.models.factors.training import Factorization
from app.models.params import search

# A product of three factors that all start near zero stays there, so these start larger.
_TRIPLE_DEVIATION = 0.2
_WAVE_HEIGHTS = (0.2, 0.1, 1.0)  # of y, z and l
# Many traits may change along the same wave, and each takes a factor of l.
_FACTORS_PER_WAVE = (1, 1, 4)
# In an epoch, a bin's factors move as far as those of a user with this many ratings.
_BIN_PACE = 30


class TensorSvdParams(BiasSvdParams):
    bins: Bins = 30
    time_factors: int = Field(
        16,
        ge=1,
        le=128,
        description="How many numbers describe each stretch of time, in each of its three terms.",
        json_schema_extra=search(2, 32),
    )


def _waves(bins: int, factors: int) -> Floats:
    """Cosines over the bins, so that neighbouring bins start alike; the slowest are the highest."""
    frequencies = 1 + np.arange(factors) // np.array(_FACTORS_PER_WAVE)[:, None]
    heights = np.array(_WAVE_HEIGHTS)[:, None] * frequencies**-0.5 * (frequencies < bins)
    phases = (np.arange(bins) + 0.5) * np.pi / bins
    planes = np.zeros((bins + 1, len(heights), padded_width(factors)), np.float32)
    planes[:bins, :, :factors] = heights * np.cos(np.multiply.outer(phases, frequencies))
    return planes


class _TimeProducts:
    """The three products with time while they are being fitted."""

    def __init__(self, tensor: Tensor, regularization: float) -> None:
        self._tensor, self._regularization = tensor, regularization
        self._rows = np.bincount(tensor.bins, minlength=len(tensor.time_factors))[:-1, None, None]
        self._downhill: dict[tuple[int, int], Floats] = {}

    def of_rows(self, span: slice) -> tuple[Tensor, Floats]:
        bins, planes, width = self._tensor.time_factors.shape
        downhill = np.zeros((bins, planes + 1, width), np.float32)
        self._downhill[span.start, span.stop] = downhill
        return self._tensor._replace(bins=self._tensor.bins[span]), downhill

    def step_bins(self, rate: float) -> None:
        """Take the epoch's steps at once, no further than the curvature shows to be safe."""
        # In the order of the rows, since that of the threads varies.
        total = np.sum([self._downhill.pop(span)[:-1] for span in sorted(self._downhill)], axis=0)
        means, factors = total / np.maximum(self._rows, 1), self._tensor.time_factors[:-1]
        curvature = means[:, CURVATURE:].sum(axis=2, keepdims=True) + self._regularization
        length = _BIN_PACE * rate / (1 + _BIN_PACE * rate * curvature)
        factors += length * (means[:, :CURVATURE] - self._regularization * factors)


def fit_tensor_svd(data: Interactions, params: TensorSvdParams, context: Context) -> TensorSvd:
    fit = Factorization(data, params, context, adaptive=params.adaptive)
    bins = cut_into_bins(data.times, params.bins)

    def planes(counts: Integers) -> Floats:
        triple = random_factors(counts, params.time_factors, _TRIPLE_DEVIATION, fit.rng)
        return np.stack((np.zeros_like(triple), triple), axis=1)

    users, items = planes(data.user_counts), planes(data.item_counts)
    times = _waves(len(bins), params.time_factors)
    tensor = Tensor(
        fit.descent.arrange(bins.index(data.times)), users, items, times, lanes_of(times)
    )
    products = _TimeProducts(tensor, params.regularization)
    bin_effect = Effect(bins.place(data.times), fit.descent)

    errors = np.empty_like(fit.targets)
    for rate in fit.rates():
        fit.run_epoch(rate, tensor=products.of_rows, errors=errors)
        products.step_bins(rate)
        refit_effects([bin_effect], errors, fit.targets)

    # Each of the three products takes the unit once.
    users *= fit.unit
    items[:, PAIR] *= fit.unit
    return TensorSvd(
        lasting=BiasSvd(**fit.finish()),
        bins=bins,
        bin_biases=np.append(fit.unit * bin_effect.biases, np.float32(0)),
        user_factors=users,
        item_factors=items,
        time_factors=times,
        timed_share=timed_share(data.times),
    )


def _memory(data: Interactions, params: TensorSvdParams) -> float:
    # Each block, of 20,000 rows at the least, sums its own steps for the bins.
    steps = 32 * params.bins * padded_width(params.time_factors) * (1 + len(data) / 20_000)
    factors = 4 * factor_bytes(data, params.time_factors)
    return BIAS_SVD.memory(data, params) + 40 * len(data) + factors + steps


TENSOR_SVD = Algorithm(
    description="bias_svd with time as a third side, which meets users, items and both at once.",
    params=TensorSvdParams,
    fit=fit_tensor_svd,
    memory=_memory,
)
