"""From the ids that callers use to the integer keys that everything else uses."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Select, Text, bindparam, select

from app.db.bulk import chunks, insert_columns
from app.db.tables import items, users
from app.db.transaction import Reader, Writer

_IDS = bindparam("ids", type_=Text, expanding=True)
_USERS = select(users.c.id, users.c.account).where(users.c.id.in_(_IDS))
_ITEMS = select(items.c.id, items.c.key).where(items.c.id.in_(_IDS))


def find_user(reader: Reader, user: str) -> int:
    """The key of the user's account, or −1."""
    return _find(reader, _USERS, [user]).get(user, -1)


def find_item(reader: Reader, item: str) -> int:
    return _find(reader, _ITEMS, [item]).get(item, -1)


def user_keys(writer: Writer, ids: Sequence[str]) -> list[int]:
    """The key of each id's account. New ids get keys in the order of their first appearance."""
    keys = _find(writer, _USERS, ids)
    if new := _missing(ids, keys):
        first = writer.take("user", len(new))
        fresh = range(first, first + len(new))
        insert_columns(writer, users, {"key": fresh, "id": new, "account": fresh})
        writer.touch("users")
        keys.update(zip(new, fresh, strict=True))
    return list(map(keys.__getitem__, ids))


def item_keys(writer: Writer, ids: Sequence[str]) -> list[int]:
    keys = _find(writer, _ITEMS, ids)
    if new := _missing(ids, keys):
        first = writer.take("item", len(new))
        fresh = range(first, first + len(new))
        insert_columns(writer, items, {"key": fresh, "id": new})
        writer.touch("items")
        keys.update(zip(new, fresh, strict=True))
    return list(map(keys.__getitem__, ids))


def _find(reader: Reader, query: Select[str, int], ids: Iterable[str]) -> dict[str, int]:
    keys: dict[str, int] = {}
    for part in chunks(list(set(ids))):
        keys.update(reader.connection.execute(query, {"ids": part}).all())
    return keys


def _missing(ids: Sequence[str], keys: dict[str, int]) -> list[str]:
    return [name for name in dict.fromkeys(ids) if name not in keys]
