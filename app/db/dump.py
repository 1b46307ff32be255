"""Whole tables as plain rows, out of either database and into either."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import JSON, Connection, Select, Table, exc, select

from app.db import tables
from app.db.transaction import Reader

Page = Sequence[Sequence[Any]]

# Parents first. Jobs belong to the service that ran them, as their uploads do.
KEPT_TABLES = [table for table in tables.metadata.sorted_tables if table is not tables.jobs]

_PAGE_ROWS = 5_000


class Dump(NamedTuple):
    table: str
    columns: list[str]
    pages: Iterable[Page]


def schema_revision(reader: Reader) -> str:
    return reader.connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()


def dump_tables(reader: Reader) -> Iterator[Dump]:
    for table in KEPT_TABLES:
        query = select(table).order_by(*table.primary_key)
        yield Dump(table.name, table.c.keys(), read_pages(reader, query))


def read_pages(reader: Reader, query: Select[*tuple[Any, ...]]) -> Iterator[Page]:
    for page in reader.connection.execute(
        query.execution_options(yield_per=_PAGE_ROWS)
    ).partitions():
        yield list(map(tuple, page))


def insert_page(connection: Connection, table: Table, columns: Sequence[str], page: Page) -> None:
    """Insert rows as they are, revisions included."""
    is_json = [isinstance(table.c[name].type, JSON) for name in columns]
    if any(is_json):
        page = [tuple(map(_stored, row, is_json)) for row in page]
    quote = connection.dialect.identifier_preparer.quote
    target = f"{quote(table.name)} ({', '.join(map(quote, columns))})"
    if connection.dialect.name == "postgresql":
        _copy(connection, target, page)
    else:
        marks = ", ".join("?" * len(columns))
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({marks})", list(page))


def _copy(connection: Connection, target: str, page: Page) -> None:
    statement = f"COPY {target} FROM STDIN"
    driver: Any = connection.connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            for row in page:
                copy.write_row(row)
    except driver.OperationalError as error:
        # As SQLAlchemy would have raised it, so that it is known for an outage.
        raise exc.OperationalError(statement, None, error) from error


def _stored(value: object, is_json: bool) -> object:
    return json.dumps(value) if is_json and value is not None else value
