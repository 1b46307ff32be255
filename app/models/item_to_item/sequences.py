"""Histories as a model follows them. Where order matters, it is by time, then by arrival."""

from dataclasses import replace
from itertools import pairwise, starmap

import numpy as np

from app.compute.pool import Pool
from app.data.interactions import History, Interactions, SparseRows
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats, Integers
from app.models.strengths import StrengthCurve, fit_curve

# Sorting a few thousand rows at a time stays in the cache.
_ROWS_PER_SORT = 4096


@storable
class Sequences:
    """Each user's items, with their strengths on the curve."""

    rows: SparseRows
    curve: StrengthCurve


def latest_first(history: History) -> Integers:
    return np.lexsort(_keys(history.times, history.arrivals))


def sequences_of(data: Interactions, pool: Pool) -> Sequences:
    """Latest first. Call it through `data.derived`, so that a blend's members store one copy."""
    starts, curve = data.by_user.starts, data.derived(_curve_of)
    marks = starts[np.searchsorted(starts, np.arange(0, len(data), _ROWS_PER_SORT))]
    items, strengths = np.empty_like(data.items), np.empty_like(data.values)

    def sort(span: slice) -> None:
        order = np.lexsort((*_keys(data.times[span], data.arrivals[span]), data.users[span]))
        items[span], strengths[span] = data.items[span][order], curve.of(data.values[span][order])

    pool.map(sort, starmap(slice, pairwise([*marks.tolist(), len(data)])))
    return Sequences(SparseRows(starts, items, strengths), curve)


def unordered(data: Interactions) -> Sequences:
    """For a model in which nothing fades, and which can so do without the sorting."""
    rows = replace(data.by_user, values=data.derived(_curved_values))
    return Sequences(rows, data.derived(_curve_of))


def on_curve(data: Interactions) -> Interactions:
    """The matrix X, with strengths on the same curve as the histories that are scored."""
    return data.with_values(data.derived(_curved_values))


def _curved_values(data: Interactions) -> Floats:
    return data.derived(_curve_of).of(data.values)


def _curve_of(data: Interactions) -> StrengthCurve:
    return fit_curve(data.values)


def _keys(times: Doubles, arrivals: Integers) -> tuple[Integers, Doubles]:
    """NaN sorts last, so an unknown time counts as the oldest, as it does in a split."""
    return -arrivals, -times
