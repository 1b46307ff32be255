"""Users' ids in memory."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np

from app.db.users import User
from app.kernels.shared.arrays import Integers


class Directory:
    def __init__(self) -> None:
        self._accounts: dict[str, int] = {}
        self._ids: list[str | None] = []  # by key

    def find(self, user: str | None) -> int:
        """The key of the user's account, or −1."""
        return -1 if user is None else self._accounts.get(user, -1)

    def find_all(self, users: Iterable[str]) -> Integers:
        return np.fromiter(map(self._accounts.get, users, repeat(-1)), np.int64)

    def accounts(self) -> list[tuple[int, str]]:
        """The key and the id of each account."""
        named = enumerate(self._ids.copy())
        return [(key, user) for key, user in named if user is not None and self.find(user) == key]

    def apply(self, removed: Iterable[int], changed: Iterable[User]) -> None:
        for key in removed:
            if key < len(self._ids) and (gone := self._ids[key]) is not None:
                del self._accounts[gone]
                self._ids[key] = None
        for user in changed:
            self._ids.extend([None] * (user.key + 1 - len(self._ids)))
            self._ids[user.key] = user.id
            self._accounts[user.id] = user.account
