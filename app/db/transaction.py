"""Transactions, and the revision counter that orders them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

from sqlalchemy import Connection, Executable, select, update

from app.db import tables

_Row = TypeVar("_Row")

Topic = Literal["users", "items", "types", "ratings", "events", "tombstones", "models", "keys"]
Counter = Literal["user", "item", "arrival", "model", "job"]


@dataclass(frozen=True)
class State:
    key: int
    revision: int
    pruned: int  # tombstones up to this revision are gone
    imported: int  # the revision at which the latest import ended
    rested_at: int  # when automatic training will have taken only its share of the time
    checkpoint: str | None  # the snapshot of everyone's histories
    checkpoint_revision: int
    # The last key or number that was handed out.
    last_user: int
    last_item: int
    last_arrival: int
    last_model: int
    last_job: int
    # The last revision that touched each topic, so that followers skip the rest.
    users_changed: int
    items_changed: int
    types_changed: int
    ratings_changed: int
    events_changed: int
    tombstones_changed: int
    models_changed: int
    keys_changed: int


class Reader:
    """Sees the database as it was at one revision."""

    _state_query = select(tables.state)

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    @cached_property
    def state(self) -> State:
        return next(self.rows(State, self._state_query))

    def rows(self, cls: type[_Row], query: Executable) -> Iterator[_Row]:
        return (cls(**row) for row in self.connection.execute(query).mappings().all())


class Writer(Reader):
    """There is one at a time, so revisions rise in the order of commits."""

    _state_query = select(tables.state).with_for_update()
    _state_update = update(tables.state)

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        # Reading the state takes the lock.
        self.revision = self.state.revision + 1
        self._changes: dict[str, Any] = {}

    def set_state(self, **changes: Any) -> None:
        self._changes |= changes
        self.state = replace(self.state, **changes)

    def touch(self, topic: Topic) -> None:
        """Record that this revision changed something. One that changes nothing is not counted."""
        self.set_state(revision=self.revision, **{f"{topic}_changed": self.revision})

    def take(self, counter: Counter, count: int = 1) -> int:
        """Reserve consecutive numbers, and return the first."""
        last: int = getattr(self.state, f"last_{counter}")
        self.set_state(**{f"last_{counter}": last + count})
        return last + 1

    def save_state(self) -> None:
        if self._changes:
            self.connection.execute(self._state_update, self._changes)
