"""One Markov chain over every unknown, on ratings scaled to variance 1."""

from collections.abc import Callable

import numpy as np

from app.compute.pool import Pool
from app.data.interactions import Interactions
from app.kernels.drifts import subtract_by_knot
from app.kernels.shared.arrays import Floats
from app.models.baseline import default_baseline
from app.models.bayesian.drift import Drift, Knots, item_knots, user_knots
from app.models.bayesian.noise import Noise
from app.models.bayesian.side import Side, usual_variance
from app.models.context import Context

_FIRST_PRECISION = 2.0
_START_SHARE = 0.2  # of a factor's usual variance
# A drift that explains less of the variance than this is not worth sampling, storing or reading.
_FAINT = 0.001
_CHUNK_ROWS = 16_384
_LEAST_UNIT = 1e-9  # when all ratings are equal


class Chain:
    def __init__(
        self,
        data: Interactions,
        width: int,
        seed: int,
        context: Context,
        *,
        hinted: bool,
        timed: bool,
    ) -> None:
        self._rng, user_rng, item_rng = np.random.default_rng(seed).spawn(3)
        self.mean, self.unit = data.mean, max(data.values.std(dtype=np.float64).item(), _LEAST_UNIT)
        self.residuals = ((data.values - np.float64(self.mean)) / self.unit).astype(np.float32)
        user_rows, item_rows = self._start(data, width)
        self.users = Side(data.by_user, data.by_item, None, user_rows, user_rng, hinted=hinted)
        self.items = Side(
            data.by_item, data.by_user, data.item_order, item_rows, item_rng, hinted=hinted
        )
        self.noise = Noise(data, _FIRST_PRECISION)

        def drifts(place_knots: Callable[[Interactions], list[Knots]]) -> list[Drift]:
            context.report(0)  # a chance to cancel, since this sorts all the rows
            return list(map(Drift, data.derived(place_knots))) if timed else []

        self.user_drifts, self.item_drifts = drifts(user_knots), drifts(item_knots)

    def _start(self, data: Interactions, width: int) -> tuple[Floats, Floats]:
        """Rows with random factors and the baseline's biases, taken off the residuals."""
        base, deviation = default_baseline(data), (_START_SHARE * usual_variance(width)) ** 0.5
        users, items = (
            deviation * self._rng.standard_normal((count, width), np.float32)
            for count in (data.n_users, data.n_items)
        )
        users[:, -1] += base.user_biases / self.unit
        items[:, -1] += base.item_biases / self.unit
        for first in range(0, len(data), _CHUNK_ROWS):
            span = slice(first, first + _CHUNK_ROWS)
            left, right = users[data.users[span]], items[data.items[span]]
            products = np.einsum("nf,nf->n", left[:, :-1], right[:, :-1])
            self.residuals[span] -= products + left[:, -1] + right[:, -1]
        return users, items

    def sweep(self, pool: Pool) -> None:
        """Redraw every unknown once."""
        # Given the rows, these three are independent of each other.
        steps = self._draw_drifts_and_noise, self.users.draw_prior, self.items.draw_prior
        pool.map(lambda step: step(), steps)
        self.users.draw_rows(self.items, self.residuals, self.noise.weights, pool)
        self.items.draw_rows(self.users, self.residuals, self.noise.weights, pool)

    def _draw_drifts_and_noise(self) -> None:
        for drift in self.user_drifts + self.item_drifts:
            drift.draw(self.residuals, self.noise.weights, self._rng)
        self.noise.draw(self.residuals, self._rng)

    def drop_faint_drifts(self) -> None:
        for drifts in self.user_drifts, self.item_drifts:
            for drift in [drift for drift in drifts if drift.variance < _FAINT]:
                subtract_by_knot(drift.knots.of_rows, -drift.values, self.residuals)
                drifts.remove(drift)
