"""How many users and items are stored."""

from sqlalchemy import func, select

from app.db.tables import items, users
from app.db.transaction import Reader


def count_accounts(reader: Reader) -> int:
    query = select(func.count()).where(users.c.key == users.c.account)
    return reader.connection.execute(query).scalar_one()


def count_items(reader: Reader) -> int:
    return reader.connection.execute(select(func.count()).select_from(items)).scalar_one()
