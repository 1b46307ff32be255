"""Which of a time-dependent term's parameters a rating uses, given whose it is and when."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from app.data.storable import storable
from app.data.timestamps import DAY
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers, Mask
from app.models.params import search

MONTHS = 12
# A day with fewer ratings has a bias but no factors: they could not be told from noise.
BUSY_DAY = 5

Bins = Annotated[
    int,
    Field(
        ge=1,
        le=365,
        description="Into how many stretches time is cut, with equally many ratings in each.",
        json_schema_extra=search(3, 60),
    ),
]


class Place(NamedTuple):
    """Row n uses parameter slots[n] of `size`, times weights[n]: 0 where the term is absent."""

    slots: Indices
    weights: Floats
    size: int

    def within(self, owners: Indices, n_owners: int) -> "Place":
        """The same, with parameters for each owner. Those of one slot lie side by side."""
        return Place(self.slots * np.uint32(n_owners) + owners, self.weights, self.size * n_owners)


def _where(present: Mask, slots: Integers, size: int) -> Place:
    return Place((slots * present).astype(np.uint32), present.astype(np.float32), size)


def timed_share(times: Doubles) -> float:
    return 1 - float(np.isnan(times).mean())


def _days(times: Doubles) -> tuple[Integers, Mask]:
    """Days since 1970 in UTC, and which of them are known."""
    known = ~np.isnan(times)
    return np.floor(np.where(known, times, 0) / DAY).astype(np.int64), known


def calendar_month(times: Doubles) -> Place:
    days, known = _days(times)
    months = days.view("datetime64[D]").astype("datetime64[M]").view(np.int64)
    return _where(known, months % MONTHS, MONTHS)


@storable
class TimeBins:
    """Stretches of time with about as many ratings each. The first and last have no end."""

    edges: Doubles

    def __len__(self) -> int:
        return len(self.edges) + 1

    def index(self, times: Doubles) -> Indices:
        """An unknown time is in a bin of its own, after the last."""
        return np.where(np.isnan(times), len(self), self.edges.searchsorted(times)).astype(
            np.uint32
        )

    def place(self, times: Doubles) -> Place:
        return _where(~np.isnan(times), self.edges.searchsorted(times), len(self))


def cut_into_bins(times: Doubles, count: int) -> TimeBins:
    """Ratings made at one instant share a bin, so there may be fewer than `count`."""
    known = np.sort(times[~np.isnan(times)])
    edges = np.unique(known[len(known) * np.arange(1, count) // count]) if len(known) else known
    return TimeBins(edges[edges < known.max(initial=-np.inf)])


def _day_keys(users: Indices, days: Integers) -> Integers:
    return (users.astype(np.int64) << 31) + days


@storable
class UserDays:
    """Some pairs of a user and a day. The keys rise, and the last is above any real one."""

    keys: Integers

    def place(self, users: Indices, times: Doubles) -> Place:
        days, known = _days(times)
        keys = _day_keys(users, days)
        slots = self.keys.searchsorted(keys)
        return _where(known & (self.keys[slots] == keys), slots, len(self.keys))


@storable
class Timelines:
    """When each user rated. A user with no times has a span of one instant, and so no drift."""

    spans: Doubles  # the first time, the mean t_u and the last
    exponent: float  # β
    days: UserDays
    busy_days: UserDays

    def drift(self, users: Indices, times: Doubles) -> Place:
        """dev_u(t) = sign(t − t_u)·|t − t_u|^β, as a share of the largest that the user reached.

        It holds still before their first rating and after their last, so it stays within ±1.
        """
        first, mean, last = self.spans[users].T
        gaps = np.minimum(np.maximum(times, first), last) - mean
        reach = np.maximum(np.maximum(mean - first, last - mean), 1)
        deviations = np.copysign(np.abs(gaps / reach) ** self.exponent, gaps)
        weights = np.where(np.isnan(times), 0, deviations).astype(np.float32)
        return Place(users, weights, len(self.spans))

    def day(self, users: Indices, times: Doubles) -> Place:
        return self.days.place(users, times)

    def busy_day(self, users: Indices, times: Doubles) -> Place:
        return self.busy_days.place(users, times)

    def month(self, users: Indices, times: Doubles) -> Place:
        return calendar_month(times).within(users, len(self.spans))


def trace_timelines(users: Indices, times: Doubles, n_users: int, exponent: float) -> Timelines:
    """`users` must not fall."""
    days, known = _days(times)
    users, times = users[known], times[known]
    counts = np.bincount(users, minlength=n_users)
    timed = counts > 0
    starts = (np.cumsum(counts) - counts)[timed]
    spans = np.zeros((n_users, 3))
    spans[timed, 0] = np.minimum.reduceat(times, starts)
    spans[timed, 1] = np.add.reduceat(times, starts) / counts[timed]
    spans[timed, 2] = np.maximum.reduceat(times, starts)
    keys, ratings = np.unique(_day_keys(users, days[known]), return_counts=True)
    end = np.iinfo(np.int64).max
    every, busy = (UserDays(np.append(some, end)) for some in (keys, keys[ratings >= BUSY_DAY]))
    return Timelines(spans, exponent, every, busy)
