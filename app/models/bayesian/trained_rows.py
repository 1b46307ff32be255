"""Enough about the training rows to recognise them in a later history."""

from typing import Self

import numpy as np

from app.data.interactions import History, Interactions
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Integers, Mask


@storable
class TrainedRows:
    """For each user: how many ratings were trained on, their sum, and the last to arrive."""

    counts: Integers
    sums: Doubles
    last_arrivals: Integers

    @classmethod
    def of(cls, data: Interactions) -> Self:
        last_arrivals = np.full(data.n_users, -1, np.int64)
        np.maximum.at(last_arrivals, data.users, data.arrivals)
        sums = np.bincount(data.users, data.values, data.n_users).astype(np.float64)
        return cls(data.user_counts, sums, last_arrivals)

    def among(self, history: History) -> Mask | None:
        """Which of a known user's rows were trained on, unless one of those changed or is gone."""
        old = history.arrivals <= self.last_arrivals[history.user]
        values = history.values[old]
        if not 0 < len(values) == self.counts[history.user]:
            return None
        if abs(values.sum(dtype=np.float64) - self.sums[history.user]) > 1e-6 * abs(values).max():
            return None
        return old
