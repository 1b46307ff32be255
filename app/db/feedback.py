"""Listing and deleting ratings and events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, Table, and_, delete, insert, literal, select, true

from app.data.feedback import RATING
from app.db import ids
from app.db.tables import event_types, events, items, ratings, tombstones, users
from app.db.transaction import Reader, Writer

FeedbackKind = Literal["ratings", "events"]

TABLES: dict[FeedbackKind, Table] = {"ratings": ratings, "events": events}
_STREAMED_ROWS = 20_000


@dataclass(frozen=True)
class Selector:
    """The rows that match every given field. The last two are for events."""

    user: str | None = None
    item: str | None = None
    type: str | None = None
    id: str | None = None

    def condition(self, reader: Reader, table: Table) -> ColumnElement[bool]:
        parts: list[ColumnElement[bool]] = [true()]
        if self.user is not None:
            parts.append(table.c.user_key == ids.find_user(reader, self.user))
        if self.item is not None:
            parts.append(table.c.item_key == ids.find_item(reader, self.item))
        if self.type is not None:
            named = select(event_types.c.key).where(event_types.c.name == self.type.lower())
            parts.append(table.c.type_key.in_(named.correlate(None)))
        if self.id is not None:
            parts.append(table.c.event_id == self.id)
        return and_(*parts)


def type_key(table: Table) -> ColumnElement[int]:
    """The `type` of a feedback record."""
    return table.c.type_key if table is events else literal(RATING)


def _with_ids(table: Table) -> Select[*tuple[Any, ...]]:
    """(user, item, rating, timestamp) or (user, item, type, value, timestamp, id)."""
    source = table.join(users, users.c.key == table.c.user_key).join(
        items, items.c.key == table.c.item_key
    )
    columns = [table.c.value, table.c.occurred_at]
    if table is events:
        source = source.join(event_types, event_types.c.key == table.c.type_key)
        columns = [event_types.c.name, *columns, table.c.event_id]
    return select(users.c.id, items.c.id, *columns).select_from(source)


def list_rows(
    reader: Reader, kind: FeedbackKind, selector: Selector, limit: int | None, offset: int = 0
) -> Sequence[Sequence[Any]]:
    """One user's rows come in the order of arrival, and everyone's user by user."""
    table = TABLES[kind]
    order = [table.c.arrival] if selector.user is not None else list(table.primary_key)
    query = _with_ids(table).where(selector.condition(reader, table)).order_by(*order)
    return reader.connection.execute(query.limit(limit).offset(offset)).all()


def stream_rows(reader: Reader, kind: FeedbackKind) -> Iterator[Sequence[Sequence[Any]]]:
    """All rows in the order of arrival, a page at a time."""
    query = _with_ids(TABLES[kind]).order_by(TABLES[kind].c.arrival)
    return reader.connection.execute(query.execution_options(yield_per=_STREAMED_ROWS)).partitions()


def remove(writer: Writer, kind: FeedbackKind, selector: Selector) -> int:
    table = TABLES[kind]
    matching = selector.condition(writer, table)
    gone = select(
        table.c.user_key, table.c.item_key, type_key(table), table.c.arrival,
        literal(writer.revision),
    ).where(matching)  # fmt: skip
    writer.connection.execute(insert(tombstones).from_select(list(tombstones.c), gone))
    removed = writer.connection.execute(delete(table).where(matching)).rowcount
    if removed:
        writer.touch(kind)
        writer.touch("tombstones")
    return removed


def bury(writer: Writer, *, user: int = 0, item: int = 0) -> None:
    """Tell followers that the row of a user or of an item is gone."""
    row = {"user_key": user, "item_key": item, "type_key": 0, "arrival": 0}
    writer.connection.execute(insert(tombstones), row | {"revision": writer.revision})
    writer.touch("tombstones")
    writer.touch("users" if user else "items")
