"""Storing ratings and events."""

from collections.abc import Callable, Sequence
from typing import Any

from app.data.batches import Batch, EventBatch, RatingBatch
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


def store(writer: Writer, batch: Batch, first_arrival: int | None = None) -> None:
    """`first_arrival` is that of position 0, for a batch whose arrivals are already reserved."""
    if isinstance(batch, list):
        change_items(writer, batch)
    elif batch.users:
        if first_arrival is None:
            first_arrival = writer.take("arrival", max(batch.positions) + 1)
        columns = _keyed_columns(writer, batch, first_arrival)
        if isinstance(batch, EventBatch):
            types = type_keys(writer, batch.types)
            put_events(writer, columns | {"type_key": types, "event_id": batch.ids})
        else:
            put_ratings(writer, columns)


def _keyed_columns(writer: Writer, batch: RatingBatch, first_arrival: int) -> Columns:
    return {
        "user_key": ids.user_keys(writer, batch.users),
        "item_key": ids.item_keys(writer, batch.items),
        "value": batch.values,
        "occurred_at": batch.timestamps,
        "arrival": [first_arrival + position for position in batch.positions],
    }


def put_ratings(writer: Writer, columns: Columns) -> None:
    times = columns["occurred_at"]

    def replaces(later: int, earlier: int) -> bool:
        return times[later] is None or times[earlier] is None or times[later] >= times[earlier]

    distinct = _one_row_each(columns, ("user_key", "item_key"), replaces)
    if insert_columns(writer, ratings, distinct, _LATEST_RATING_WINS):
        writer.touch("ratings")


def put_events(writer: Writer, columns: Columns) -> None:
    identity = ("user_key", "item_key", "type_key", "event_id")
    distinct = _one_row_each(columns, identity, lambda _later, _earlier: True)
    if insert_columns(writer, events, distinct, _LAST_EVENT_WINS):
        writer.touch("events")


def _one_row_each(
    columns: Columns, identity: tuple[str, ...], replaces: Callable[[int, int], bool]
) -> Columns:
    """One statement cannot write a row twice, so settle repeats within the batch first."""
    identities = list(zip(*(columns[name] for name in identity), strict=True))
    if len(set(identities)) == len(identities):
        return columns
    winners: dict[tuple[Any, ...], int] = {}
    for row, key in enumerate(identities):
        if key not in winners or replaces(row, winners[key]):
            winners[key] = row
    return {name: [column[row] for row in winners.values()] for name, column in columns.items()}
