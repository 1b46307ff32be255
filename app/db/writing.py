"""Storing ratings and events."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Table

from app.data.batches import Batch, EventBatch
from app.db import ids
from app.db.bulk import insert_columns
from app.db.event_types import type_keys
from app.db.items import change_items
from app.db.tables import events, ratings
from app.db.transaction import Writer

Columns = dict[str, Sequence[Any]]

# A row that changes nothing is left alone, so that sending it again starts no retraining.
_DIFFERS = "(excluded.value <> {0}.value OR excluded.occurred_at IS DISTINCT FROM {0}.occurred_at)"
_REPLACE = (
    "value = excluded.value, occurred_at = excluded.occurred_at, revision = excluded.revision"
)
_LATEST_RATING_WINS = f"""
    ON CONFLICT (user_key, item_key) DO UPDATE SET {_REPLACE}, arrival = excluded.arrival
    WHERE {_DIFFERS.format("ratings")} AND CASE
        WHEN excluded.occurred_at <> ratings.occurred_at
        THEN excluded.occurred_at > ratings.occurred_at
        ELSE excluded.arrival > ratings.arrival END
"""
# An event keeps its arrival, by which followers know it.
_LAST_EVENT_WINS = f"""
    ON CONFLICT (user_key, item_key, type_key, event_id) DO UPDATE SET {_REPLACE}
    WHERE {_DIFFERS.format("events")}
"""


def store(
    writer: Writer,
    batch: Batch,
    first_arrival: int | None = None,
    item_keys: Callable[[Writer, Sequence[str]], list[int]] = ids.item_keys,
) -> None:
    """`first_arrival` is that of position 0, for a batch whose arrivals are already reserved."""
    if isinstance(batch, list):
        change_items(writer, batch)
    elif batch.users:
        if first_arrival is None:
            first_arrival = writer.take("arrival", max(batch.positions) + 1)
        last_old_user = writer.state.last_user
        columns: Columns = {
            "user_key": ids.user_keys(writer, batch.users),
            "item_key": item_keys(writer, batch.items),
            "value": batch.values,
            "occurred_at": batch.timestamps,
            "arrival": [first_arrival + position for position in batch.positions],
        }
        if isinstance(batch, EventBatch):
            columns |= {"type_key": type_keys(writer, batch.types), "event_id": batch.ids}
            put_events(writer, columns, last_old_user)
        else:
            put_ratings(writer, columns, last_old_user)


def put_ratings(writer: Writer, columns: Columns, last_old_user: float = math.inf) -> None:
    times = columns["occurred_at"]

    def replaces(later: int, earlier: int) -> bool:
        return times[later] is None or times[earlier] is None or times[later] >= times[earlier]

    distinct = _one_row_each(columns, ("user_key", "item_key"), replaces)
    if _upsert(writer, ratings, distinct, _LATEST_RATING_WINS, last_old_user):
        writer.touch("ratings")


def put_events(writer: Writer, columns: Columns, last_old_user: float = math.inf) -> None:
    identity = ("user_key", "item_key", "type_key", "event_id")
    distinct = _one_row_each(columns, identity, lambda _later, _earlier: True)
    if _upsert(writer, events, distinct, _LAST_EVENT_WINS, last_old_user):
        writer.touch("events")


def _upsert(
    writer: Writer, table: Table, columns: Columns, on_conflict: str, last_old_user: float
) -> int:
    """A new user has no rows to conflict with, and checking costs PostgreSQL nearly as much again.

    So the rows after the last of an old user are only inserted: in an import, nearly all of them.
    """
    users = columns["user_key"]
    cut = int(np.flatnonzero(np.array(users) <= last_old_user).max(initial=-1)) + 1
    return sum(
        insert_columns(writer, table, {name: cells[part] for name, cells in columns.items()}, rule)
        for part, rule in ((slice(cut), on_conflict), (slice(cut, None), ""))
        if users[part]
    )


def _one_row_each(
    columns: Columns, identity: tuple[str, ...], replaces: Callable[[int, int], bool]
) -> Columns:
    """One statement cannot write a row twice, so settle repeats within the batch first."""
    users, items = (np.array(columns[name], np.int64) for name in ("user_key", "item_key"))
    if np.diff(np.sort(users << 32 | items)).all():
        return columns
    identities = list(zip(*(columns[name] for name in identity), strict=True))
    winners: dict[tuple[Any, ...], int] = {}
    # A file's rows come sorted by id, and an account may have several ids.
    for row in sorted(range(len(identities)), key=columns["arrival"].__getitem__):
        key = identities[row]
        if key not in winners or replaces(row, winners[key]):
            winners[key] = row
    return {name: [column[row] for row in winners.values()] for name, column in columns.items()}
