"""The items in memory, by key."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from cachetools import LRUCache

from app.db.items import Item
from app.kernels.shared.arrays import Integers, Mask
from app.serving.filters import CATEGORY, Column, Filter

_INDEXED_PROPERTIES = 64
_NO_ITEM = Item(0, "", None, (), False, {})


@dataclass(frozen=True, eq=False)
class Memberships:
    """A row for each category of each item, by category. Categories are numbered from 0."""

    items: Integers
    categories: Integers

    def select(self, mask: Mask) -> "Memberships":
        return Memberships(self.items[mask], self.categories[mask])


class Catalogue:
    """One thread applies changes while any number read."""

    def __init__(self) -> None:
        self.items = [_NO_ITEM]
        self.edition = 0  # rises with each change
        self._keys: dict[str, int] = {}
        self._available = bytearray(1)
        # A property is indexed when a filter first names it, and then kept up to date.
        self._columns: LRUCache[str, Column] = LRUCache(_INDEXED_PROPERTIES)
        self._memberships: Memberships | None = None
        self._lock = threading.Lock()

    def find(self, item: str) -> int:
        """The item's key, or −1."""
        return self._keys.get(item, -1)

    def find_all(self, items: Iterable[str]) -> Integers:
        return np.fromiter(map(self._keys.get, items, repeat(-1)), np.int64)

    def find_known(self, items: Iterable[str]) -> Integers:
        keys = self.find_all(items)
        return keys[keys >= 0]

    def apply(self, removed: Iterable[int], changed: Iterable[Item]) -> None:
        for key in removed:
            if key < len(self.items) and self.find((item := self.items[key]).id) == key:
                del self._keys[item.id]
                # The id stays, for a list that is being put together just now.
                self._put(_NO_ITEM._replace(key=key, id=item.id))
        for item in changed:
            self._put(item)
            self._keys[item.id] = item.key

    def _put(self, item: Item) -> None:
        with self._lock:
            missing = max(item.key + 1 - len(self.items), 0)
            self.items.extend([_NO_ITEM] * missing)
            self._available.extend(bytes(missing))
            old, self.items[item.key] = self.items[item.key], item
            self._available[item.key] = item.available
            for name in list(self._columns):
                self._columns[name].change(item.key, _value(old, name), _value(item, name))
            if old.categories != item.categories:
                self._memberships = None
            self.edition += 1

    def matching(self, conditions: Filter) -> Mask:
        """By key, the items that are available and meet every condition."""
        with self._lock:
            mask = np.array(self._available, np.bool_)
            for name, condition in conditions:
                mask &= self._column(name).matching(condition, len(mask))
        return mask

    def memberships(self) -> Memberships:
        with self._lock:
            if self._memberships is None:
                groups = self._column(CATEGORY).keys_by_text.values()
                keys = np.array([key for group in groups for key in sorted(group)], np.int64)
                sizes = np.array([len(group) for group in groups], np.int64)
                self._memberships = Memberships(keys, np.repeat(np.arange(len(groups)), sizes))
            return self._memberships

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            column = self._columns[name] = Column()
            for item in self.items:
                if (value := _value(item, name)) not in (None, ()):
                    column.change(item.key, None, value)
        return self._columns[name]


def _value(item: Item, name: str) -> Any:
    if name in (CATEGORY, "categories") and item.categories:
        return item.categories
    return item.properties.get(name)
