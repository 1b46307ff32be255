"""Statements over many rows, in the form that each database takes fastest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from pydantic_core import to_json
from sqlalchemy import Column, Table

from app.db.transaction import Reader, Writer

_Value = TypeVar("_Value")

# Both databases take at least 32,766 parameters in a statement.
_VALUES_ROWS = 1_000
_LISTED_VALUES = 10_000


def chunks(values: Sequence[_Value], size: int = _LISTED_VALUES) -> Iterator[Sequence[_Value]]:
    return (values[first : first + size] for first in range(0, len(values), size))


def look_up(reader: Reader, column: Column[int], ids: Iterable[str]) -> dict[str, int]:
    """The column's value for each of the ids that its table holds. They travel as one JSON list."""
    connection = reader.connection
    is_sqlite = connection.dialect.name == "sqlite"
    listed = "json_each(?)" if is_sqlite else "json_array_elements_text(%s::json)"
    query = f"SELECT id, {column.name} FROM {column.table.name} "
    query += f"WHERE id IN (SELECT value FROM {listed})"
    return dict(connection.exec_driver_sql(query, (to_json(set(ids)).decode(),)).all())


def insert_columns(
    writer: Writer, table: Table, columns: Mapping[str, Sequence[Any]], on_conflict: str = ""
) -> int:
    """Insert rows of distinct keys, stamped with the revision. Return how many were written."""
    connection = writer.connection

    def insert(source: str, parameters: tuple[Any, ...]) -> int:
        statement = (
            f"INSERT INTO {table.name} ({', '.join(columns)}, revision) {source} {on_conflict}"
        )
        return connection.exec_driver_sql(statement, parameters).rowcount

    if connection.dialect.name == "postgresql":
        arrays = (f"%s::{table.c[name].type.compile(connection.dialect)}[]" for name in columns)
        source = f"SELECT *, {writer.revision} FROM unnest({', '.join(arrays)})"
        return insert(source, tuple(map(_as_array, columns.values())))

    width = len(columns)
    row = f"({', '.join('?' * width)})"
    cells: list[Any] = [None] * sum(map(len, columns.values()))
    for place, column in enumerate(columns.values()):
        cells[place::width] = column

    def insert_cells(part: Sequence[Any]) -> int:
        rows = ", ".join([row] * (len(part) // width))
        # Without a WHERE, SQLite takes the ON of a conflict clause for that of a join.
        return insert(f"SELECT *, ? FROM (VALUES {rows}) WHERE true", (writer.revision, *part))

    return sum(map(insert_cells, chunks(cells, _VALUES_ROWS * width)))


def _as_array(column: Sequence[Any]) -> list[Any] | str:
    """Numbers go as an array literal, which is JSON in braces and far quicker to write."""
    values = list(column)
    return values if isinstance(values[0], str) else f"{{{to_json(values)[1:-1].decode()}}}"
