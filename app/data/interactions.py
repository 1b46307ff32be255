"""The sparse users × items matrix that algorithms learn from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np

from app.data.feedback import Feedback
from app.data.storable import storable
from app.kernels import feedback, grouping
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers, Mask

_Result = TypeVar("_Result")


def starts_from(counts: Integers) -> Integers:
    """Where each group begins, and the last one ends, when groups of these sizes are adjacent."""
    return np.concatenate(([0], np.cumsum(counts)))


@storable
class SparseRows:
    """A compressed sparse row matrix, in the array types that kernels take."""

    starts: Integers
    columns: Indices
    values: Floats

    def span(self, row: int) -> slice:
        return slice(self.starts[row], self.starts[row + 1])


@dataclass(frozen=True)
class History:
    """One user's row of the matrix: distinct items, rising, all known to the model."""

    items: Indices
    values: Floats
    times: Doubles
    arrivals: Integers
    user: int | None = None  # their index, if they were among the training rows
    originals: Floats | None = None  # the ratings, when the values are residuals


@dataclass(frozen=True, eq=False)
class Interactions:
    """One row per pair, sorted by user, then item. A user or an item may have no rows.

    A value is a rating, a residual or a strength. A time is Unix seconds, NaN when unknown;
    arrivals order the rows whose times tie.
    """

    n_users: int
    n_items: int
    users: Indices
    items: Indices
    values: Floats
    times: Doubles
    arrivals: Integers
    originals: Floats | None = None  # the ratings, when the values are residuals

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def user_counts(self) -> Integers:
        return np.diff(self.by_user.starts)

    @cached_property
    def item_counts(self) -> Integers:
        return grouping.count_labels(self.items, self.n_items)

    @cached_property
    def mean(self) -> float:
        return float(self.values.mean(dtype=np.float64))

    @cached_property
    def has_times(self) -> bool:
        return not np.isnan(self.times).all()

    @cached_property
    def by_user(self) -> SparseRows:
        starts = np.searchsorted(self.users, np.arange(self.n_users + 1, dtype=np.uint32))
        return SparseRows(starts, self.items, self.values)

    @cached_property
    def item_order(self) -> Indices:
        """The order of rows that sorts them by item, then user."""
        return grouping.sort_by_label(self.items, starts_from(self.item_counts))

    @cached_property
    def by_item(self) -> SparseRows:
        starts = starts_from(self.item_counts)
        # Allocated by numpy, which asks for huge pages.
        moved = np.empty_like(self.users), np.empty_like(self.values)
        grouping.transpose(self.items, starts, (self.users, self.values), moved)
        return SparseRows(starts, *moved)

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def derived(self, compute: Callable[..., _Result], *means: object) -> _Result:
        """compute(self, *means), remembered so that several models on the same rows share it.

        The means, such as a pool, must not change the result.
        """
        if compute not in self._derived:
            self._derived[compute] = compute(self, *means)
        return cast(_Result, self._derived[compute])

    def history(self, user: int) -> History:
        span = self.by_user.span(user)
        columns = self.items[span], self.values[span], self.times[span], self.arrivals[span]
        return History(*columns, user, None if self.originals is None else self.originals[span])

    def select(self, mask: Mask) -> Self:
        """Some of the rows, with users and items numbered as before."""
        columns = ("users", "items", "values", "times", "arrivals")
        selected = {name: getattr(self, name)[mask] for name in columns}
        originals = None if self.originals is None else self.originals[mask]
        return replace(self, originals=originals, **selected)

    def with_values(self, values: Floats) -> Self:
        return replace(self, values=values)


_Rows = TypeVar("_Rows", History, Interactions)


def original_values(rows: History | Interactions) -> Floats:
    return rows.values if rows.originals is None else rows.originals


def residuals(rows: _Rows, predictions: Floats) -> _Rows:
    """The same rows, holding what the predictions leave unexplained."""
    return replace(rows, values=rows.values - predictions, originals=original_values(rows))


@storable
class Index:
    """The database keys that a model knows, numbered from 0 in rising order."""

    keys: Integers

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def by_key(self) -> Integers:
        """Each key's index, or −1. The last entry is −1 and stands for all keys past the end."""
        indices = np.full(self.keys.max(initial=-1) + 2, -1, np.int64)
        indices[self.keys] = np.arange(len(self.keys))
        return indices

    def find(self, key: int) -> int:
        return self.by_key.item(key) if 0 <= key < len(self.by_key) else -1

    def find_all(self, keys: Integers | Indices) -> Integers:
        return np.where(keys >= 0, self.by_key.take(keys, mode="clip"), -1)


def index_pairs(pairs: Feedback) -> tuple[Interactions, Index, Index]:
    """Turn one record per pair into a matrix with no empty row or column, and its two indexes."""
    users, items = np.empty(len(pairs), np.uint32), np.empty(len(pairs), np.uint32)
    values = np.empty(len(pairs), np.float32)
    feedback.unpack(pairs, users, items, values)
    user_index, item_index = _compact(users), _compact(items)
    # Times and arrivals stay where they are: many fits never read them.
    columns = users, items, values, pairs["time"], pairs["arrival"]
    data = Interactions(len(user_index), len(item_index), *columns)
    return data, user_index, item_index


def _compact(keys: Indices) -> Index:
    """Replace each key by its index."""
    index = Index(np.flatnonzero(grouping.count_labels(keys, int(keys.max(initial=0)) + 1)))
    grouping.renumber(keys, index.by_key)
    return index
