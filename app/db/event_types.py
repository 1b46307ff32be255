"""The rules of each event type. A type is registered by its first use, in lower case."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import insert, select, update

from app.data.event_types import EventType, EventTypes
from app.db.tables import event_types
from app.db.transaction import Reader, Writer
from app.errors import InvalidInputError
from app.limits import EVENT_TYPES

_RULES = select(*(c for c in event_types.c if c.name != "key")).order_by(event_types.c.key)
_KEYS = select(event_types.c.name, event_types.c.key)


def read_types(reader: Reader) -> EventTypes:
    return EventTypes(list(reader.rows(EventType, _RULES)))


def type_keys(writer: Writer, names: Sequence[str]) -> list[int]:
    keys = register_types(writer, dict.fromkeys(names))
    return list(map(keys.__getitem__, names))


def register_types(writer: Writer, names: Collection[str]) -> dict[str, int]:
    keys = dict(writer.connection.execute(_KEYS).all())
    new = [name for name in dict.fromkeys(map(str.lower, names)) if name not in keys]
    if len(keys) + len(new) > EVENT_TYPES:
        raise InvalidInputError(
            f"type: That would make {len(keys) + len(new):,} event types, and the limit is "
            f"{EVENT_TYPES:,}. A type is a kind of action, such as `view`"
        )
    for name in new:
        keys[name] = len(keys) + 1
        row = {"key": keys[name], **asdict(EventType(name))}
        writer.connection.execute(insert(event_types), row)
        writer.touch("types")
    return {name: keys[name.lower()] for name in names}


def change_types(writer: Writer, changes: Mapping[str, Mapping[str, Any]]) -> None:
    """Set the given fields of the given types."""
    for name, key in register_types(writer, changes).items():
        if changes[name]:
            statement = update(event_types).where(event_types.c.key == key)
            writer.connection.execute(statement, dict(changes[name]))
            writer.touch("types")
