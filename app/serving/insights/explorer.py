"""Looking through the mirror as a person would. Nothing is computed until someone looks."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable
from itertools import chain, islice
from typing import Generic, TypeVar

from app.db.items import Item
from app.kernels.shared.arrays import Integers
from app.serving.insights.census import Census
from app.serving.insights.text_index import TextIndex
from app.serving.mirror import Mirror

_Value = TypeVar("_Value")

# From so many rows on, a count is not worth taking again after every write.
_COSTLY_ROWS = 1_000_000
_COSTLY_CENSUS_SECONDS = 30


class _Kept(Generic[_Value]):
    """A value that is made again when its stamp changes, by one thread at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: tuple[Hashable, _Value] | None = None

    def at(self, stamp: Hashable, make: Callable[[], _Value]) -> _Value:
        with self._lock:
            if self._kept is None or self._kept[0] != stamp:
                self._kept = stamp, make()
            return self._kept[1]


class Explorer:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._census = _Kept[Census]()
        self._users = _Kept[tuple[dict[int, str], TextIndex]]()
        self._items = _Kept[TextIndex]()
        self._revision, self._stands_until = -1, 0.0

    def census(self) -> tuple[int, Census]:
        """With the revision that it reflects, which on large data may be half a minute old."""
        if time.monotonic() >= self._stands_until:
            self._revision = self._mirror.revision
        revision = self._revision
        return revision, self._census.at(revision, self._count)

    def _count(self) -> Census:
        census = Census.of(self._mirror.feedback.histories.everything())
        if census.rows >= _COSTLY_ROWS:
            self._stands_until = time.monotonic() + _COSTLY_CENSUS_SECONDS
        return census

    def find_users(self, query: str, limit: int) -> list[tuple[str, int]]:
        """Ids, each with its number of rows. An exact id is first, then the most active."""
        directory, (revision, census) = self._mirror.users, self.census()
        ids, index = self._users.at(revision, self._index_users)
        found = (ids[key] for key in index.search(query, census.rows_by_user))
        return [
            (user, _rows_of(directory.find(user), census.rows_by_user))
            for user in _first_known(query, found, directory.find, limit)
        ]

    def _index_users(self) -> tuple[dict[int, str], TextIndex]:
        accounts = self._mirror.users.accounts()
        return dict(accounts), TextIndex(accounts)

    def find_items(self, query: str, limit: int) -> list[tuple[Item, int]]:
        """Items, each with its number of rows. An exact id is first, then the most popular."""
        catalogue, (_, census) = self._mirror.catalogue, self.census()
        texts = ((item.key, f"{item.id} {item.title or ''}") for item in catalogue.items if item.id)
        index = self._items.at((catalogue, catalogue.edition), lambda: TextIndex(texts))
        found = (
            item.id
            for key in index.search(query, census.rows_by_item)
            if catalogue.find((item := catalogue.items[key]).id) == key
        )
        keys = map(catalogue.find, _first_known(query, found, catalogue.find, limit))
        return [(catalogue.items[key], _rows_of(key, census.rows_by_item)) for key in keys]


def _first_known(
    query: str, found: Iterable[str], find: Callable[[str], int], limit: int
) -> list[str]:
    """An index may be behind, so the mirror has the last word on who exists."""
    ids = chain([query], (other for other in found if other != query))
    return list(islice((name for name in ids if find(name) >= 0), limit))


def _rows_of(key: int, rows_by_key: Integers) -> int:
    return int(rows_by_key[key]) if key < len(rows_by_key) else 0
