"""From the ids that callers use to the integer keys that everything else uses."""

from collections.abc import Sequence
from itertools import filterfalse

from app.db.bulk import insert_columns, look_up
from app.db.tables import items, users
from app.db.transaction import Reader, Writer

_REMEMBERED = 500_000


def find_user(reader: Reader, user: str) -> int:
    """The key of the user's account, or −1."""
    return look_up(reader, users.c.account, [user]).get(user, -1)


def find_item(reader: Reader, item: str) -> int:
    return look_up(reader, items.c.key, [item]).get(item, -1)


def user_keys(writer: Writer, ids: Sequence[str]) -> list[int]:
    """The key of each id's account. New ids get keys in the order of their first appearance."""
    keys = look_up(writer, users.c.account, ids)
    if new := _missing(ids, keys):
        first = writer.take("user", len(new))
        fresh = range(first, first + len(new))
        insert_columns(writer, users, {"key": fresh, "id": new, "account": fresh})
        writer.touch("users")
        keys.update(zip(new, fresh, strict=True))
    return list(map(keys.__getitem__, ids))


def item_keys(writer: Writer, ids: Sequence[str]) -> list[int]:
    keys = look_up(writer, items.c.key, ids)
    if new := _missing(ids, keys):
        first = writer.take("item", len(new))
        fresh = range(first, first + len(new))
        insert_columns(writer, items, {"key": fresh, "id": new})
        writer.touch("items")
        keys.update(zip(new, fresh, strict=True))
    return list(map(keys.__getitem__, ids))


class ItemMemory:
    """`item_keys` for a run of transactions that ends if one fails. Items recur in every batch."""

    def __init__(self) -> None:
        self._keys: dict[str, int] = {}
        self._last_removal = -1

    def item_keys(self, writer: Writer, ids: Sequence[str]) -> list[int]:
        if writer.state.tombstones_changed != self._last_removal or len(self._keys) > _REMEMBERED:
            self._keys, self._last_removal = {}, writer.state.tombstones_changed
        if new := _missing(ids, self._keys):
            self._keys.update(zip(new, item_keys(writer, new), strict=True))
        return list(map(self._keys.__getitem__, ids))


def _missing(ids: Sequence[str], keys: dict[str, int]) -> list[str]:
    return list(dict.fromkeys(filterfalse(keys.__contains__, ids)))
