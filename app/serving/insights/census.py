"""Counts over all feedback: by time, by rating, by item and by user."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from app.data.feedback import RATING, Feedback, as_written
from app.data.timestamps import HOUR
from app.kernels.shared.arrays import Doubles, Floats, Integers

Period = Literal["hour", "day", "week", "month", "year"]

_NUMPY_UNITS: dict[Period, str] = {"hour": "h", "day": "D", "week": "W", "month": "M", "year": "Y"}
# numpy's weeks start on Thursday, as 1970 did.
_MONDAY_TO_THURSDAY = np.timedelta64(3, "D")
_MOST_PERIODS = 300
_MOST_BARS = 21
_TAIL_POINTS = 100


class Activity(TypedDict):
    start: str
    ratings: int
    events: int


class Timeline(TypedDict):
    """Every period from the first row to the last, in UTC. `undated` rows are in none."""

    period: Period
    counts: list[Activity]
    undated: int


class Bar(TypedDict):
    """The ratings from `low` up to `high`. Where few ratings differ, each has its own bar."""

    low: float
    high: float
    ratings: int


class TailPoint(TypedDict):
    """The item at this `rank` has so many `rows`; with those before it, this `share` of all."""

    rank: int
    rows: int
    share: float


class LongTail(TypedDict):
    """Of the `items` that have any rows, the first `head` have half of them."""

    items: int
    head: int
    points: list[TailPoint]


@dataclass(frozen=True)
class Census:
    rows: int
    timeline: Timeline
    histogram: list[Bar]
    long_tail: LongTail
    rows_by_user: Integers
    rows_by_item: Integers

    @classmethod
    def of(cls, rows: Feedback) -> Self:
        rated, by_item = rows["type"] == RATING, np.bincount(rows["item"])
        return cls(
            rows=len(rows),
            timeline=_timeline(rows["time"][rated], rows["time"][~rated]),
            histogram=_histogram(rows["value"][rated]),
            long_tail=_long_tail(by_item),
            rows_by_user=np.bincount(rows["user"]),
            rows_by_item=by_item,
        )


def _timeline(rating_times: Doubles, event_times: Doubles) -> Timeline:
    kinds = [_count_by_hour(times) for times in (rating_times, event_times)]
    undated = len(rating_times) + len(event_times) - sum(int(counts.sum()) for _, counts in kinds)
    hours = np.concatenate([hours for hours, _ in kinds])
    if len(hours) == 0:
        return {"period": "day", "counts": [], "undated": undated}
    period, starts = _periods(hours.min(), hours.max())
    ratings, events = (
        np.bincount(np.searchsorted(starts, hours, "right") - 1, counts, len(starts))
        for hours, counts in kinds
    )
    names = np.datetime_as_string(starts, "s", "UTC").tolist()
    return {
        "period": period,
        "counts": [
            {"start": name, "ratings": int(ratings[place]), "events": int(events[place])}
            for place, name in enumerate(names)
        ],
        "undated": undated,
    }


def _count_by_hour(times: Doubles) -> tuple[NDArray[np.datetime64], Integers]:
    """The calendar is slow, so it is asked about each busy hour and not about each row."""
    hours = np.floor(times[~np.isnan(times)] / HOUR).astype(np.int64)
    first = hours.min() if len(hours) else 0
    counts = np.bincount(hours - first)
    busy = np.flatnonzero(counts)
    return (busy + first).astype("datetime64[h]"), counts[busy]


def _periods(first: np.datetime64, last: np.datetime64) -> tuple[Period, NDArray[np.datetime64]]:
    """The shortest period of which few enough cover these hours, and the start of each."""
    for period, unit in _NUMPY_UNITS.items():
        shift = _MONDAY_TO_THURSDAY * (period == "week")
        low, high = (np.array([first, last]) + shift).astype(f"datetime64[{unit}]")
        if (high - low).astype(int) < _MOST_PERIODS:
            break
    return period, np.arange(low, high + 1).astype("datetime64[h]") - shift


def _histogram(ratings: Floats) -> list[Bar]:
    distinct, counts = np.unique(ratings, return_counts=True)
    if len(distinct) <= _MOST_BARS:
        lows = highs = as_written(distinct)
    else:
        counts, edges = np.histogram(distinct.astype(np.float64), _MOST_BARS - 1, weights=counts)
        lows, highs = edges[:-1].tolist(), edges[1:].tolist()
    return [
        {"low": low, "high": high, "ratings": int(count)}
        for low, high, count in zip(lows, highs, counts, strict=True)
    ]


def _long_tail(rows_by_item: Integers) -> LongTail:
    falling = np.sort(rows_by_item[rows_by_item > 0])[::-1]
    if len(falling) == 0:
        return {"items": 0, "head": 0, "points": []}
    shares = np.cumsum(falling) / falling.sum()
    ranks = np.unique(np.geomspace(1, len(falling), _TAIL_POINTS).round().astype(int)).tolist()
    return {
        "items": len(falling),
        "head": int(np.searchsorted(shares, 0.5)) + 1,
        "points": [
            {"rank": rank, "rows": int(falling[rank - 1]), "share": float(shares[rank - 1])}
            for rank in ranks
        ],
    }
