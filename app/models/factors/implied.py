"""z_u = |N(u)|^−½ Σ y_j: the taste implied by which items a user rated, whatever the ratings.

Stepping every y_j for each rating costs |N(u)| times too much, and visiting the rows user by user
to share those steps converges badly. So z_u stands still during an epoch, as the point toward
which the penalty pulls the user's whole vector, and y is then refitted to those vectors.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from app.compute.pool import Pool
from app.data.interactions import History, Interactions, SparseRows
from app.kernels.shared.arrays import Floats
from app.kernels.shared.vectors import lanes_of, zero_factors
from app.kernels.sums import sum_factors
from app.models.params import search

_STEPS = 2

ImpliedRegularization = Annotated[
    float,
    Field(
        ge=1e-3,
        le=1e6,
        description="The penalty on what having rated an item says about a user's taste.",
        json_schema_extra=search(0.03, 30),
    ),
]


def shares_of(implied_factors: Floats, history: History) -> Floats:
    """Each item's part of z_u."""
    return implied_factors[history.items] * np.float32(max(len(history.items), 1) ** -0.5)


class ImpliedTastes:
    """y and z while they are being fitted."""

    def __init__(self, data: Interactions, factors: int, regularization: float, pool: Pool) -> None:
        self._by_user, self._by_item, self._pool = data.by_user, data.by_item, pool
        self._factors, self._regularization = factors, np.float32(regularization)
        counts = np.maximum(data.user_counts, 1)[:, None]
        self._norms = (counts**-0.5).astype(np.float32)
        masses = np.bincount(data.items, (1 / counts)[data.users, 0], data.n_items)
        self._preconditioner = (1 / (masses[:, None] + regularization)).astype(np.float32)
        self.item_factors = zero_factors(data.n_items, factors)
        self.tastes = zero_factors(data.n_users, factors)

    def refit(self, vectors: Floats) -> None:
        """Lower Σ‖vectors_u − z_u‖² + λΣ‖y_j‖², by conjugate gradients on each factor.

        Columns of `vectors` past those of z are left out.
        """
        gaps = vectors[:, : self.tastes.shape[1]] - self.tastes
        gaps[:, self._factors :] = 0
        downhill = self._to_items(gaps)
        downhill -= self._regularization * self.item_factors
        direction = zero_factors(*downhill.shape)
        previous = np.zeros(downhill.shape[1], np.float32)
        for step in range(_STEPS):
            scaled = self._preconditioner * downhill
            steepness = _column_products(scaled, downhill)
            direction *= _ratio(steepness, previous)
            direction += scaled
            moved = self._sums(self._by_user, direction)
            moved *= self._norms
            curvature = _column_products(moved, moved)
            curvature += self._regularization * _column_products(direction, direction)
            length, previous = _ratio(steepness, curvature), steepness
            self.item_factors += length * direction
            self.tastes += length * moved
            if step < _STEPS - 1:
                downhill -= length * (self._to_items(moved) + self._regularization * direction)

    def _to_items(self, vectors: Floats) -> Floats:
        weighted = np.multiply(vectors, self._norms, out=zero_factors(*vectors.shape))
        return self._sums(self._by_item, weighted)

    def _sums(self, rows: SparseRows, factors: Floats) -> Floats:
        sums = zero_factors(len(rows.starts) - 1, factors.shape[1])
        self._pool.map_rows(
            lambda first, end: sum_factors(
                first, end, rows.starts, rows.columns, factors, sums, lanes_of(factors)
            ),
            rows.starts,
        )
        return sums


def _column_products(left: Floats, right: Floats) -> Floats:
    return np.einsum("nf,nf->f", left, right)


def _ratio(above: Floats, below: Floats) -> Floats:
    """A factor that is all padding, or has converged, stays where it is."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 1e-30)
