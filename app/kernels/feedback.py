"""Kernels over feedback records, which are sorted by user, item and serial (see data.feedback)."""

import numpy as np

from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers, Records
from app.kernels.shared.jit import inline, kernel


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


@kernel
def user_span(rows: Records, user: int) -> tuple[int, int]:
    return _first_row_from(rows, user), _first_row_from(rows, user + 1)


@kernel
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


@kernel
def unpack(
    rows: Records, users: Indices, items: Indices, values: Floats, times: Doubles, order: Integers
) -> None:
    """Copy records into columns, reading each record once."""
    for n in range(len(rows)):
        row = rows[n]
        users[n], items[n], values[n] = row["user"], row["item"], row["value"]
        times[n], order[n] = row["time"], row["arrival"]
