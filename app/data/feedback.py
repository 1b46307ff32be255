"""Ratings and events as one array of records.

Feedback is always sorted by identity: user key, item key, then the pair's rating before its
events in order of arrival. A record whose value is NaN is a tombstone for its identity.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from app.kernels import feedback as kernels
from app.kernels.shared.arrays import Floats, Integers, Records

Feedback = Records

RECORD = np.dtype(
    [
        ("user", np.uint32),
        ("item", np.uint32),
        ("type", np.uint32),  # RATING, or the key of an event type
        ("value", np.float32),
        ("time", np.float64),  # Unix seconds; NaN when unknown
        ("arrival", np.int64),  # rises with each row received, from 1
    ],
    align=True,
)
RATING = 0
NO_FEEDBACK: Feedback = np.empty(0, RECORD)


def records(**columns: ArrayLike) -> Records:
    """Gather columns into records, not yet sorted. A column may be one value for all rows."""
    rows = np.empty(np.size(columns["item"]), RECORD)
    for name in RECORD.names or ():
        rows[name] = columns[name]
    return rows


def as_written(values: Floats) -> list[float]:
    """By way of text, float32's 0.1 comes out as 0.1."""
    return values.astype(str).astype(np.float64).tolist()


def pair_codes(rows: Records) -> Integers:
    """One number per user and item, in the order of feedback."""
    return rows["user"].astype(np.int64) << 32 | rows["item"]


def in_order(rows: Records) -> Feedback:
    """Sort by identity. Rows of one identity keep their order."""
    serials = np.where(rows["type"] == RATING, 0, rows["arrival"])
    return rows.take(np.lexsort((serials, pair_codes(rows))))


def select(rows: Records, mask: NDArray[Any]) -> Records:
    return rows if mask.all() else rows.compress(mask)


def ratings_in(rows: Feedback) -> Feedback:
    return select(rows, rows["type"] == RATING)


def of_user(rows: Feedback, user: int) -> Feedback:
    return of_users(rows, user, user + 1)


def of_users(rows: Feedback, first: int, end: int) -> Feedback:
    """The rows of a range of keys."""
    return rows[slice(*kernels.span_of_users(rows, first, end))]


def overlay(older: Feedback, newer: Feedback, *, keep_tombstones: bool = False) -> Feedback:
    """Apply newer rows and tombstones to older ones."""
    if len(newer) == 0:
        return older
    merged = np.empty(len(older) + len(newer), RECORD)
    return merged[: kernels.merge(older, newer, keep_tombstones, merged)]


def replaced_in(older: Feedback, newer: Feedback) -> Feedback:
    """The older rows that `overlay` would replace or remove."""
    return older.take(kernels.find_identities(older, newer))


def by_pair(rows: Feedback) -> tuple[Feedback, Integers]:
    """One record per pair, with its latest time and arrival, and where each pair's rows start."""
    starts = np.flatnonzero(np.diff(pair_codes(rows), prepend=-1))
    pairs = rows.take(starts)
    if len(pairs) < len(rows):
        pairs["time"] = np.fmax.reduceat(rows["time"], starts)
        pairs["arrival"] = np.maximum.reduceat(rows["arrival"], starts)
    return pairs, starts
