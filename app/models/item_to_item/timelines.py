"""Histories in the order in which they happened: by time, then by arrival."""

from itertools import pairwise

import numpy as np

from app.data.interactions import History, Interactions, SparseRows
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Indices, Integers
from app.models.strengths import StrengthCurve, fit_curve

# Sorting a few thousand rows at a time stays in the cache.
_ROWS_PER_SORT = 4096


@storable
class Timelines:
    """Each user's items, latest first, with their strengths on the curve."""

    rows: SparseRows
    curve: StrengthCurve


def latest_first(history: History) -> Integers:
    return np.lexsort(_keys(history.times, history.arrivals))


def timelines_of(data: Interactions) -> Timelines:
    """Call it through `data.derived`, so that the members of a blend store one copy."""
    starts = data.by_user.starts
    marks = starts[np.searchsorted(starts, np.arange(0, len(data), _ROWS_PER_SORT))]
    order: Indices = np.empty(len(data), np.uint32)
    for first, end in pairwise([*marks.tolist(), len(data)]):
        span = slice(first, end)
        keys = _keys(data.times[span], data.arrivals[span])
        order[span] = first + np.lexsort((*keys, data.users[span]))
    curve = fit_curve(data.values)
    return Timelines(SparseRows(starts, data.items[order], curve.of(data.values[order])), curve)


def on_curve(data: Interactions) -> Interactions:
    """The matrix X, with strengths on the same curve as the histories that are scored."""
    return data.with_values(data.derived(timelines_of).curve.of(data.values))


def _keys(times: Doubles, arrivals: Integers) -> tuple[Integers, Doubles]:
    """NaN sorts last, so an unknown time counts as the oldest, as it does in a split."""
    return -arrivals, -times
