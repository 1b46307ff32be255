"""Kernels over feedback records, which are sorted by user, item and serial (see data.feedback)."""

import numpy as np

from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers, Mask, Records
from app.kernels.shared.jit import brief, inline, kernel


@inline
def _identity(row: np.void) -> tuple[int, int, int]:
    return row["user"], row["item"], row["arrival"] if row["type"] else 0


@kernel
def merge(older: Records, newer: Records, keep_tombstones: bool, merged: Records) -> int:
    """Fill `merged` with both, the newer row winning for each identity. Return its length."""
    old = length = 0
    for new in range(len(newer)):
        identity = _identity(newer[new])
        if new + 1 < len(newer) and _identity(newer[new + 1]) == identity:
            continue
        while old < len(older) and _identity(older[old]) <= identity:
            if _identity(older[old]) != identity:
                merged[length] = older[old]
                length += 1
            old += 1
        if keep_tombstones or not np.isnan(newer[new]["value"]):
            merged[length] = newer[new]
            length += 1
    for rest in range(old, len(older)):
        merged[length] = older[rest]
        length += 1
    return length


@kernel
def find_identities(rows: Records, wanted: Records) -> Integers:
    """The places of the rows that share an identity with one of those wanted."""
    places = np.empty(min(len(rows), len(wanted)), np.int64)
    low = count = 0
    for n in range(len(wanted)):
        identity, high = _identity(wanted[n]), len(rows)
        while low < high:
            middle = (low + high) // 2
            if _identity(rows[middle]) < identity:
                low = middle + 1
            else:
                high = middle
        if low < len(rows) and _identity(rows[low]) == identity:
            places[count] = low
            count, low = count + 1, low + 1
    return places[:count]


@inline
def _first_row_from(rows: Records, user: int) -> int:
    low, high = 0, len(rows)
    while low < high:
        middle = (low + high) // 2
        if rows[middle]["user"] < user:
            low = middle + 1
        else:
            high = middle
    return low


@brief
def span_of_users(rows: Records, first: int, end: int) -> tuple[int, int]:
    return _first_row_from(rows, first), _first_row_from(rows, end)


@kernel
def user_starts(rows: Records) -> Integers:
    """Where the rows of each key start, up to the one after the last user."""
    starts = np.empty(rows[-1]["user"] + 2 if len(rows) else 1, np.int64)
    for user in range(len(starts)):
        starts[user] = _first_row_from(rows, user)
    return starts


@brief
def hidden_items(
    rows: Records, hide_seconds: Doubles, min_values: Floats, now: float, item_index: Integers
) -> Indices:
    """The items that these rows hide, as indices; those without an index are left out."""
    hidden = np.empty(len(rows), np.uint32)
    count = 0
    for row in rows:
        period = hide_seconds[row["type"]]
        # Written so that a row of unknown age never expires.
        hides = period > 0 and not now - row["time"] >= period
        counts = row["value"] >= min_values[row["type"]]
        if hides and counts and row["item"] < len(item_index) and item_index[row["item"]] >= 0:
            hidden[count] = item_index[row["item"]]
            count += 1
    return hidden[:count]


@inline
def _liking(rating: np.float32, threshold: np.float32, span: np.float32) -> np.float32:
    """From 1 at the threshold to 2 a span above it."""
    return np.float32(1 + np.minimum((rating - threshold) / span, 1) if span > 0 else 1)


@kernel
def sum_likings(
    rows: Records,
    weights: Floats,
    min_values: Floats,
    dismisses: Mask,
    threshold: np.float32,
    span: np.float32,
    most: np.float32,
    pairs: Records,
) -> int:
    """Fill `pairs` with one record for each liked pair, and return their number.

    A rating counts as its liking and an event as its value, each times its type's weight. A rating
    under the threshold, or a dismissal, outweighs all the pair's other rows.
    """
    count = arrival = 0
    total, rejected, time = np.float32(0), False, np.nan
    for n in range(len(rows)):
        row = rows[n]
        kind = row["type"]
        if row["value"] >= min_values[kind]:
            rejected |= dismisses[kind] or (kind == 0 and row["value"] < threshold)
            size = row["value"] if kind else _liking(row["value"], threshold, span)
            # A row that adds nothing must not make the pair look more recent either.
            if size * weights[kind] > 0:
                total += size * weights[kind]
                time, arrival = np.fmax(time, row["time"]), max(arrival, row["arrival"])
        if n + 1 == len(rows) or _identity(rows[n + 1])[:2] != _identity(row)[:2]:
            pair = pairs[count]
            pair["user"], pair["item"], pair["type"] = row["user"], row["item"], 0
            pair["value"], pair["time"], pair["arrival"] = min(total, most), time, arrival
            count += bool(total > 0 and not rejected)
            total, rejected, time, arrival = np.float32(0), False, np.nan, 0
    return count


@kernel
def unpack(rows: Records, users: Indices, items: Indices, values: Floats) -> None:
    """Copy records into columns, reading each record once."""
    for n in range(len(rows)):
        users[n], items[n], values[n] = rows[n]["user"], rows[n]["item"], rows[n]["value"]
