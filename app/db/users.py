"""Accounts: the ids that stand for them, merging, and erasure."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Exists, Table, delete, exists, select, update

from app.db import feedback, ids
from app.db.tables import users
from app.db.transaction import Reader, Writer
from app.db.writing import put_events, put_ratings
from app.errors import ConflictError

_STREAMED_ROWS = 20_000


class User(NamedTuple):
    key: int
    id: str
    account: int

    @property
    def is_alias(self) -> bool:
        return self.key != self.account


_ALL = select(users.c.key, users.c.id, users.c.account)


def changed_since(reader: Reader, revision: int) -> Iterator[User]:
    query = _ALL.where(users.c.revision > revision).execution_options(yield_per=_STREAMED_ROWS)
    return map(User._make, reader.connection.execute(query))


def ids_of_account(reader: Reader, user: str) -> dict[str, User]:
    """Every id that stands for the same account as this one; none if it is unknown."""
    query = _ALL.where(users.c.account == ids.find_user(reader, user)).order_by(users.c.key)
    return {row.id: row for row in reader.rows(User, query)}


def merge(writer: Writer, guest: str, account: str) -> dict[str, int]:
    """Move the guest's history to the account, and count the rows that the guest had."""
    source, target = ids.user_keys(writer, [guest, account])
    moved = {"ratings": 0, "events": 0}
    if source == target:
        return moved
    if ids_of_account(writer, guest)[guest].is_alias:
        raise ConflictError(
            "from: This id was already merged into another account. Give each guest a new id"
        )
    for kind, put in zip(feedback.TABLES, (put_ratings, put_events), strict=True):
        table = feedback.TABLES[kind]
        names = [column.name for column in table.c if column.name not in ("user_key", "revision")]
        query = select(*(table.c[name] for name in names)).where(table.c.user_key == source)
        rows = writer.connection.execute(query.where(~_has_later_copy(table, target))).all()
        moved[kind] = feedback.remove(writer, kind, feedback.Selector(user=guest))
        if rows:
            columns = dict(zip(names, zip(*rows, strict=True), strict=True))
            put(writer, {"user_key": [target] * len(rows), **columns})
    relink = update(users).where(users.c.account == source)
    writer.connection.execute(relink.values(account=target, revision=writer.revision))
    writer.touch("users")
    return moved


def _has_later_copy(table: Table, account: int) -> Exists:
    """Whether the account holds this row too, with a later time."""
    own = table.alias()
    same = (own.c[c.name] == (account if c.name == "user_key" else c) for c in table.primary_key)
    return exists().where(*same, own.c.occurred_at > table.c.occurred_at)


def erase(writer: Writer, user: str) -> tuple[list[str], dict[str, int]]:
    """Remove an account, and return the ids and the number of rows that went.

    A merged guest id goes alone: clearing out old guests must not empty their accounts.
    """
    names = ids_of_account(writer, user)
    counts = {"ratings": 0, "events": 0}
    if user in names and names[user].is_alias:
        names = {user: names[user]}
    else:
        for kind in feedback.TABLES:
            counts[kind] = feedback.remove(writer, kind, feedback.Selector(user=user))
    for row in names.values():
        writer.connection.execute(delete(users).where(users.c.key == row.key))
        feedback.bury(writer, user=row.key)
    return list(names), counts
