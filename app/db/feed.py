"""The change feed: all feedback that changed after a revision, as arrays."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Select, Table, Text, bindparam, cast, delete, func, select

from app.data.feedback import NO_FEEDBACK, records
from app.data.histories import Changes
from app.data.timestamps import MICROSECONDS
from app.db.feedback import type_key
from app.db.tables import events, ratings, tombstones
from app.db.transaction import Reader, Writer
from app.kernels.shared.arrays import Integers, Records

_STEP_ROWS = 500_000
_FEW_REVISIONS = 4
_NO_TIME = -(2**62)


def changes_since(reader: Reader, revision: int) -> Iterator[Changes]:
    """Steps of a bounded size that together lead to the reader's revision."""
    state = reader.state
    last_changes = {
        tombstones: state.tombstones_changed,
        ratings: state.ratings_changed,
        events: state.events_changed,
    }
    while revision < state.revision:
        tables = [table for table, changed in last_changes.items() if changed > revision]
        up_to = state.revision
        if up_to - revision > _FEW_REVISIONS:
            up_to = min([up_to, *(_end_of_step(reader, table, revision) for table in tables)])
        parts = [(NO_FEEDBACK, np.zeros(0, np.int64))]
        parts += [_read(reader, table, revision, up_to) for table in tables]
        rows, revisions = zip(*parts, strict=True)
        yield Changes(
            up_to, np.concatenate(rows, dtype=NO_FEEDBACK.dtype), np.concatenate(revisions)
        )
        revision = up_to


def _end_of_step(reader: Reader, table: Table, after: int) -> int:
    later = select(table.c.revision).where(table.c.revision > after).order_by(table.c.revision)
    return reader.connection.scalar(later.limit(1).offset(_STEP_ROWS)) or reader.state.revision


@cache
def _columns_as_text(table: Table) -> Select[*tuple[Any, ...]]:
    """One row of joined numbers, which is read several times faster than a row for each."""
    columns: dict[str, ColumnElement[Any]] = {
        "user": table.c.user_key,
        "item": table.c.item_key,
        "arrival": table.c.arrival,
        "revision": table.c.revision,
    }
    conditions = [table.c.revision > bindparam("after"), table.c.revision <= bindparam("up_to")]
    if table is tombstones:
        columns["type"] = table.c.type_key
        conditions += [table.c.user_key > 0, table.c.item_key > 0]
    else:
        columns["type"] = type_key(table)
        columns["value"] = table.c.value
        columns["time"] = func.coalesce(table.c.occurred_at, _NO_TIME)
    joined = (
        func.aggregate_strings(cast(column, Text), " ").label(name)
        for name, column in columns.items()
    )
    return select(*joined).where(*conditions)


def _read(reader: Reader, table: Table, after: int, up_to: int) -> tuple[Records, Integers]:
    result = reader.connection.execute(_columns_as_text(table), {"after": after, "up_to": up_to})
    columns: dict[str, Any] = {"value": np.nan, "time": np.nan}
    for name, text in result.mappings().one().items():
        columns[name] = np.fromstring(text or "", float if name == "value" else np.int64, sep=" ")
    revisions = columns.pop("revision")
    columns["time"] = np.where(columns["time"] == _NO_TIME, np.nan, columns["time"] / MICROSECONDS)
    return records(**columns), revisions


def removed_since(reader: Reader, revision: int) -> tuple[list[int], list[int]]:
    """The keys of the users, and of the items, that were removed."""
    if reader.state.tombstones_changed <= revision:
        return [], []
    user, item = tombstones.c.user_key, tombstones.c.item_key
    query = select(user, item).where(tombstones.c.revision > revision, (user == 0) | (item == 0))
    rows = reader.connection.execute(query).all()
    return [user for user, _ in rows if user], [item for _, item in rows if item]


def record_checkpoint(writer: Writer, snapshot: str, revision: int) -> None:
    """Tombstones stay for one more checkpoint, so that followers a little behind need no reload."""
    previous = writer.state.checkpoint_revision
    writer.connection.execute(delete(tombstones).where(tombstones.c.revision <= previous))
    writer.set_state(checkpoint=snapshot, checkpoint_revision=revision, pruned=previous)
