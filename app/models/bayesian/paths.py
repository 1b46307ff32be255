"""How the biases of the users, or of the items, moved over time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from app.data.storable import storable
from app.kernels.drifts import read_paths
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers

# Knots that float32 cannot tell apart would make a path's precision infinite.
_CLOSEST_LINK = 0.9999
_FARTHEST_GAP = 20  # in timescales; beyond it lie denormal numbers, which are slow
# About this share of a path's variance is gone at a knot.
_KNOWN_AT_KNOTS = 0.5


def links_between(times: Doubles, timescale: float | Doubles) -> Floats:
    """The correlation of each of these rising times with the one before; 0 beside a NaN."""
    gaps = np.abs(np.diff(times, prepend=np.nan)) / timescale
    return np.where(gaps < _FARTHEST_GAP, np.minimum(np.exp(-gaps), _CLOSEST_LINK), 0).astype(
        np.float32
    )


@storable
class Paths:
    """For each timescale and owner, a path through the knots from starts[timescale, owner] on."""

    timescales: Doubles  # seconds
    variances: Doubles
    starts: Integers
    times: Doubles
    values: Floats

    @classmethod
    def joined(cls, parts: Sequence[Self], n_owners: int) -> Self:
        """One set with the timescales of all the parts."""
        firsts = np.cumsum([0, *(len(part.times) for part in parts)])
        starts = [part.starts + first for part, first in zip(parts, firsts, strict=False)]
        return cls(
            np.concatenate([np.empty(0), *(part.timescales for part in parts)]),
            np.concatenate([np.empty(0), *(part.variances for part in parts)]),
            np.concatenate([np.empty((0, n_owners + 1), np.int64), *starts]),
            np.concatenate([np.empty(0), *(part.times for part in parts)]),
            np.concatenate([np.empty(0, np.float32), *(part.values for part in parts)]),
        )

    def read(self, owners: Indices, times: Doubles) -> Floats:
        """Two rows: each owner's shift at its time, and the variance that knots there speak for."""
        return read_paths(
            self.starts, self.times, self.values, self.timescales, self.variances, owners, times
        )

    def read_one(self, owner: int, times: Doubles) -> Floats:
        return self.read(np.full(len(times), owner, np.uint32), times)

    def open_variances(self, readings: Floats) -> Floats:
        """How much is not known of the shifts that were read."""
        return np.subtract(self._total_variance, _KNOWN_AT_KNOTS * readings[1], dtype=np.float32)

    @cached_property
    def _total_variance(self) -> float:
        return float(self.variances.sum())


def merge_paths(parts: Sequence[Sequence[Paths]], shares: Sequence[float], n_owners: int) -> Paths:
    """The weighted mean of chains on the same rows, whose paths have one timescale apiece."""
    merged: dict[float, Paths] = {}
    for paths, share in zip(parts, shares, strict=True):
        for path in paths:
            values, variances = share * path.values, share * path.variances
            if known := merged.get(path.timescales.item()):
                values, variances = values + known.values, variances + known.variances
            merged[path.timescales.item()] = replace(path, values=values, variances=variances)
    return Paths.joined([merged[timescale] for timescale in sorted(merged)], n_owners)
