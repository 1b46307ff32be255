"""Counts over all that is stored."""

from dataclasses import dataclass
from threading import Lock

from cachetools import LRUCache, cached
from sqlalchemy import ColumnElement, Select, Table, func, select

from app.data.timestamps import DAY, MICROSECONDS, now_microseconds
from app.db.tables import event_types, events, items, ratings, users
from app.db.transaction import Reader, State


def _last_change(state: State) -> int:
    return max(
        state.users_changed, state.items_changed, state.ratings_changed, state.events_changed
    )


@dataclass(frozen=True)
class Counts:
    users: int
    items: int
    by_rating: dict[float, int]  # rising
    by_event_type: dict[str, int]
    in_the_future: int


# Counting reads every row, so the answer is kept until a write changes any.
@cached(
    LRUCache(1),
    key=lambda reader: (reader.connection.engine, _last_change(reader.state)),
    lock=Lock(),
)
def count_all(reader: Reader) -> Counts:
    execute = reader.connection.execute
    tomorrow = now_microseconds() + DAY * MICROSECONDS

    def grouped(table: Table, by: ColumnElement[float]) -> Select[float, int, int]:
        late = func.count().filter(table.c.occurred_at > tomorrow)
        return select(by, func.count(), late).group_by(by).order_by(by)

    rating_rows = execute(grouped(ratings, ratings.c.value)).all()
    event_rows = execute(grouped(events, events.c.type_key)).all()
    names = dict(execute(select(event_types.c.key, event_types.c.name)).all())
    return Counts(
        users=execute(select(func.count()).where(users.c.key == users.c.account)).scalar_one(),
        items=execute(select(func.count()).select_from(items)).scalar_one(),
        by_rating={value: count for value, count, _ in rating_rows},
        by_event_type={names[key]: count for key, count, _ in event_rows},
        in_the_future=sum(late for _, _, late in (*rating_rows, *event_rows)),
    )
