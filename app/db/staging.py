"""Loads a backup's tables into a scratch SQLite database.

They go into the schema that they came from, whose constraints check them, and the ordinary
migrations then bring them up to date. So a new release needs no code for older backups.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field, FiniteFloat, StrictBool, StrictStr, TypeAdapter, ValidationError
from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Integer, MetaData, delete, exc

from app.db.database import Database
from app.db.dump import Dump, insert_page
from app.db.migrate import migrate

_LEFT_OUT = {"alembic_version", "jobs"}
# SQLite itself takes any value in any column. A subclass comes before its base.
_VALUES: dict[type, Any] = {
    JSON: Any,
    Boolean: StrictBool,
    BigInteger: Annotated[int, Field(strict=True, ge=-(2**63), lt=2**63)],
    Integer: Annotated[int, Field(strict=True, ge=-(2**31), lt=2**31)],
    Float: FiniteFloat,
    object: StrictStr,
}


class MisfitError(Exception):
    """The rows do not fit the schema that they claim."""


def stage_tables(
    scratch: Database, schema: str, dumps: Mapping[str, Dump], check: Callable[[], None]
) -> None:
    migrate(scratch, schema)
    with scratch.exclusive() as connection:
        with connection.begin():
            then = MetaData()
            then.reflect(connection, only=lambda name, _: name not in _LEFT_OUT)
            if then.tables.keys() != dumps.keys():
                raise MisfitError("its tables are not those of its schema")
            for table in reversed(then.sorted_tables):
                connection.execute(delete(table))
        for table in then.sorted_tables:
            _, columns, pages = dumps[table.name]
            if sorted(columns) != sorted(table.c.keys()):
                raise MisfitError(f"the columns of {table.name} are not those of its schema")
            shape = _page_shape([table.c[name] for name in columns])
            for page in pages:
                check()
                try:
                    with connection.begin():
                        insert_page(connection, table, columns, shape.validate_python(page))
                except (ValidationError, exc.IntegrityError) as error:
                    raise MisfitError(f"a row of {table.name} is not valid") from error
    migrate(scratch)


def _page_shape(columns: Sequence[Column[Any]]) -> TypeAdapter[Any]:
    cells = tuple(
        next(value for kind, value in _VALUES.items() if isinstance(column.type, kind)) | None
        for column in columns
    )
    return TypeAdapter(list[tuple[cells]])  # type: ignore[valid-type]
