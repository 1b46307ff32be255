"""The catalogue."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import JsonValue
from sqlalchemy import Select, bindparam, delete, select, update

from app.data.batches import ItemChange
from app.db import feedback, ids
from app.db.bulk import chunks
from app.db.tables import items
from app.db.transaction import Reader, Writer

_STREAMED_ROWS = 5_000


class Item(NamedTuple):
    key: int
    id: str
    title: str | None
    categories: Sequence[str]
    available: bool
    properties: dict[str, JsonValue]


_ALL = select(*(items.c[name] for name in Item._fields))


def _stream(reader: Reader, query: Select[*tuple[Any, ...]]) -> Iterator[Item]:
    rows = reader.connection.execute(query.execution_options(yield_per=_STREAMED_ROWS))
    for key, item, title, categories, available, properties in rows:
        yield Item(key, item, title, categories or (), available is not False, properties or {})


def changed_since(reader: Reader, revision: int) -> Iterator[Item]:
    return _stream(reader, _ALL.where(items.c.revision > revision))


def list_items(
    reader: Reader, item: str | None = None, limit: int | None = None, offset: int = 0
) -> Iterator[Item]:
    query = _ALL if item is None else _ALL.where(items.c.id == item)
    return _stream(reader, query.order_by(items.c.key).limit(limit).offset(offset))


def change_items(writer: Writer, changes: Sequence[ItemChange]) -> None:
    keys = ids.item_keys(writer, [change["item"] for change in changes])
    before = {
        item.key: item
        for part in chunks(keys)
        for item in _stream(writer, _ALL.where(items.c.key.in_(part)))
    }
    after = dict(before)
    for key, change in zip(keys, changes, strict=True):
        after[key] = _changed(after[key], change)
    rows = [
        {
            "changed": key,
            "title": item.title,
            "categories": item.categories or None,
            "available": item.available,
            "properties": item.properties or None,
            "revision": writer.revision,
        }
        for key, item in after.items()
        # By their text, since 1 == True.
        if repr(item) != repr(before[key])
    ]
    if rows:
        writer.connection.execute(update(items).where(items.c.key == bindparam("changed")), rows)
        writer.touch("items")


def _changed(item: Item, change: ItemChange) -> Item:
    given = change.get("properties", {})
    properties = {} if given is None else item.properties | given
    return item._replace(
        title=change.get("title", item.title),
        categories=list(dict.fromkeys(change.get("categories", item.categories) or ())) or (),
        available=change.get("available", item.available) is not False,
        properties={name: value for name, value in properties.items() if value is not None},
    )


def remove_item(writer: Writer, item: str) -> dict[str, int]:
    """Delete an item with its ratings and events, and count what went."""
    key = ids.find_item(writer, item)
    if key < 0:
        return {"items": 0, "ratings": 0, "events": 0}
    selector = feedback.Selector(item=item)
    counts: dict[str, int] = {
        kind: feedback.remove(writer, kind, selector) for kind in feedback.TABLES
    }
    writer.connection.execute(delete(items).where(items.c.key == key))
    feedback.bury(writer, item=key)
    return {"items": 1, **counts}
