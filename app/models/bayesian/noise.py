"""How noisy each user's and each item's ratings are, while that is being sampled."""

import numpy as np
from scipy.sparse import csr_array

from app.data.interactions import Interactions
from app.kernels.shared.arrays import Floats

# The shapes of the Gamma priors, of mean 1. Users differ in their noise more than items do.
USER_SHAPE, ITEM_SHAPE = 8, 30
# Keeps the precision finite when the ratings can be fitted exactly.
_LEAST_VARIANCE = 1e-3


class Noise:
    """A rating has the precision α w_u w_i."""

    def __init__(self, data: Interactions, precision: float) -> None:
        self.precision = precision
        self.users, self.items = (
            np.ones(data.n_users, np.float32),
            np.ones(data.n_items, np.float32),
        )
        self.weights = np.full(len(data), precision, np.float32)
        self._data = data
        self._squares = csr_array(
            (np.empty(len(data), np.float32), data.items.view(np.int32), data.by_user.starts),
            shape=(data.n_users, data.n_items),
        )
        self._squares_by_item = self._squares.T

    def draw(self, residuals: Floats, rng: np.random.Generator) -> None:
        data = self._data
        np.square(residuals, out=self._squares.data)
        by_user = self.precision * (self._squares @ self.items)
        self.users[:] = rng.gamma(USER_SHAPE + data.user_counts / 2, 1 / (USER_SHAPE + by_user / 2))
        by_item = self._squares_by_item @ self.users
        self.items[:] = rng.gamma(
            ITEM_SHAPE + data.item_counts / 2, 1 / (ITEM_SHAPE + self.precision * by_item / 2)
        )
        squares = 1 + float(by_item @ self.items) + _LEAST_VARIANCE * len(data)
        self.precision = rng.chisquare(len(data) + 2) / squares
        self.weights = np.repeat(self.precision * self.users, data.user_counts)
        self.weights *= self.items.take(self._squares.indices)
