"""What is taken off ratings before they are compared or averaged."""

from typing import Literal

import numpy as np

from app.data.interactions import History, Interactions, SparseRows
from app.data.storable import storable
from app.kernels.shared.arrays import Floats, Indices, Integers
from app.models.baseline import default_baseline
from app.models.means import owner_means

CenterKind = Literal["zero", "user_mean", "item_mean", "baseline"]


@storable
class Centers:
    """The rating that is expected of a pair: a user's offset plus an item's."""

    user_offsets: Floats
    item_offsets: Floats
    user_regularization: float | None  # None where users have no offset

    def fold_in(self, history: History) -> tuple[float, Floats]:
        """A user's offset, and their ratings less the centres."""
        residuals = history.values - self.item_offsets[history.items]
        if self.user_regularization is None:
            return 0.0, residuals
        total = float(residuals.sum(dtype=np.float64))
        offset = total / (len(residuals) + self.user_regularization)
        return offset, residuals - np.float32(offset)

    def of_pairs(self, users: Indices, items: Indices) -> Floats:
        return self.user_offsets.take(users) + self.item_offsets.take(items)


@storable
class Residuals:
    """The ratings less their centres, by user and by item."""

    centers: Centers
    by_user: SparseRows
    by_item: SparseRows


def centered(data: Interactions, kind: CenterKind) -> Residuals:
    centers = _fit_centers(data, kind)
    values = data.values - centers.item_offsets.take(data.items)
    values -= centers.user_offsets.take(data.users)
    residuals = data.with_values(values)
    return Residuals(centers, residuals.by_user, residuals.by_item)


def _fit_centers(data: Interactions, kind: CenterKind) -> Centers:
    def means(labels: Indices, counts: Integers) -> Floats:
        return owner_means(labels, counts, data.values).astype(np.float32)

    no_users, no_items = np.zeros(data.n_users, np.float32), np.zeros(data.n_items, np.float32)
    match kind:
        case "zero":
            return Centers(no_users, no_items, None)
        case "user_mean":
            return Centers(means(data.users, data.user_counts), no_items, 0.0)
        case "item_mean":
            return Centers(no_users, means(data.items, data.item_counts), None)
        case "baseline":
            base = default_baseline(data)
            item_offsets = base.item_biases + np.float32(base.mean)
            return Centers(base.user_biases, item_offsets, base.user_regularization)
