"""Rows that a request carries only to be scored, as feedback records."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from app.api.rows import HeldOutRow, HistoryRow, event_value, seconds
from app.data.batches import DEFAULT_EVENT_TYPE
from app.data.feedback import NO_FEEDBACK, RATING, Feedback, in_order, overlay, records
from app.serving.mirror import Mirror

# Later than every stored row.
_FIRST_ARRIVAL = 2**62
_FIRST_UNKNOWN_KEY = 2**30


def guest_feedback(mirror: Mirror, user: int, rows: Sequence[HistoryRow]) -> Feedback:
    """Unknown items are left out."""
    known = [(row, key) for row in rows if (key := mirror.catalogue.find(row["item"])) >= 0]
    if not known:
        return NO_FEEDBACK
    kept, items = zip(*known, strict=True)
    return _feedback(mirror, kept, [max(user, 0)] * len(kept), items)


def held_out_feedback(mirror: Mirror, rows: Sequence[HeldOutRow]) -> Feedback:
    users = _keys([row["user"] for row in rows], mirror.users.find)
    return _feedback(
        mirror, rows, users, _keys([row["item"] for row in rows], mirror.catalogue.find)
    )


def _keys(ids: list[str], find: Callable[[str], int]) -> list[int]:
    """Each unknown id gets a key of its own, past any that the database could give out."""
    unknown: dict[str, int] = {}
    return [
        key
        if (key := find(name)) >= 0
        else unknown.setdefault(name, _FIRST_UNKNOWN_KEY + len(unknown))
        for name in ids
    ]


def _feedback(
    mirror: Mirror, rows: Sequence[HistoryRow], users: Sequence[int], items: Sequence[int]
) -> Feedback:
    types, now = mirror.feedback.types, time.time()

    def type_and_value(row: HistoryRow) -> tuple[int, float]:
        if (rating := row.get("rating")) is not None:
            return RATING, rating
        name = (row.get("type") or DEFAULT_EVENT_TYPE).lower()
        return types.keys.get(name, types.unlisted), event_value(row)

    kinds, values = zip(*map(type_and_value, rows), strict=True)
    unsorted = records(
        user=users,
        item=items,
        type=kinds,
        value=values,
        time=[seconds(row.get("timestamp"), now) for row in rows],
        arrival=_FIRST_ARRIVAL + np.arange(len(rows)),
    )
    # Of a pair's ratings, this keeps the last.
    return overlay(NO_FEEDBACK, in_order(unsorted))
