"""Reads a query from a user's own database as JSON Lines, and never writes to that database."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic_core import to_json
from sqlalchemy import URL, Connection, NullPool, create_engine, exc, make_url

from app.errors import InvalidInputError

_PAGE_ROWS = 5_000
_MYSQL = ("mysql+pymysql", "SET SESSION TRANSACTION READ ONLY")
# The databases that can be made to refuse writes: the default driver, and the statement that does.
_BACKENDS = {
    "sqlite": ("sqlite", "PRAGMA query_only = ON"),
    "postgresql": ("postgresql+psycopg", "SET TRANSACTION READ ONLY"),
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
}
_URL_FORMS = (
    "Write postgresql://USER:PASSWORD@HOST/NAME, mysql://USER:PASSWORD@HOST/NAME or "
    "sqlite:///FILE, with %40 for an @ in the user or password"
)


def query_as_json_lines(address: str, query: str) -> Iterator[bytes]:
    """Yield a page of rows at a time, and at least one."""
    url = _parse(address)
    try:
        with create_engine(url, poolclass=NullPool).connect() as connection:
            connection.exec_driver_sql(_BACKENDS[url.get_backend_name()][1])
            yield from _pages(connection, query)
    except ImportError as error:
        raise InvalidInputError(
            f"--from-db: Its driver is missing. Install it: pip install {error.name}"
        ) from None
    except exc.SQLAlchemyError as error:
        cause = " ".join(str(getattr(error, "orig", None) or error).split())
        for password in filter(None, (url.password, *url.normalized_query.get("password", ()))):
            cause = cause.replace(password, "***")
        raise InvalidInputError(f"The database could not be read: {cause}") from None


def _parse(address: str) -> URL:
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    backend = "postgresql" if url.get_backend_name() == "postgres" else url.get_backend_name()
    if backend == "sqlite":
        file = Path(url.database or "").expanduser().resolve()
        if not file.is_file():
            raise InvalidInputError(f"--from-db: There is no file {file}")
        return URL.create(backend, database=file.as_uri(), query={"mode": "ro", "uri": "true"})
    # After a second @, part of the password would be taken for the host, which errors name.
    if backend not in _BACKENDS or address.count("@") > 1:
        raise InvalidInputError(f"--from-db: {_URL_FORMS}")
    keeps_driver = "+" in url.drivername and backend != "postgresql"
    return url if keeps_driver else url.set(drivername=_BACKENDS[backend][0])


def _pages(connection: Connection, query: str) -> Iterator[bytes]:
    # With no parameters, % and : in the query mean what they do in the database's own shell.
    options = {"no_parameters": True, "stream_results": True}
    with connection.exec_driver_sql(query, execution_options=options) as result:
        if not (result.returns_rows and (page := result.fetchmany(_PAGE_ROWS))):
            raise InvalidInputError("--query: It gave no rows")
        names = list(result.keys())
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InvalidInputError(f"--query: Two columns are named {repeated[0]}. Use AS")
        while page:
            yield b"".join(_line(dict(zip(names, map(_plain, row), strict=True))) for row in page)
            page = result.fetchmany(_PAGE_ROWS)


def _line(row: dict[str, Any]) -> bytes:
    """Dates become ISO 8601, and UUIDs text. NaN stays in sight, so that its row is rejected."""
    return to_json(row, inf_nan_mode="strings", fallback=str) + b"\n"


def _plain(value: object) -> object:
    match value:
        case None | str() | int() | float():
            return value
        case Decimal():
            return int(value) if value.is_finite() and value == int(value) else float(value)
        case bytes() | memoryview():
            return value.hex()
        case timedelta():
            return value.total_seconds()
        case list():
            return list(map(_plain, value))
    return value
