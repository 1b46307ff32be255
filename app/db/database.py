"""Connections to SQLite or PostgreSQL, and the transactions that callers own."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from app.db.transaction import Reader, Writer
from app.errors import DiskFullError, InvalidInputError, UnavailableError, full_disk_named
from app.settings import Settings

_LOCK_SECONDS = 60
_POSTGRESQL_DISK_FULL = "53100"
_SQLITE_PRAGMAS = f"""
    PRAGMA busy_timeout = {_LOCK_SECONDS * 1000};
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA journal_size_limit = {64 * 2**20};
"""
# A writer that hangs must not hold the others up for ever.
_POSTGRESQL_WRITER = f"""
    SET lock_timeout = '{_LOCK_SECONDS}s';
    SET idle_in_transaction_session_timeout = '{_LOCK_SECONDS // 2}s';
"""
_BUSY = f"The database cannot be used just now: another write has held it for {_LOCK_SECONDS} s"


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _parse_url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._turn = threading.Lock()
        self._file_lock = None
        if self.is_sqlite:
            Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
            self._file_lock = filelock.FileLock(f"{url.database}.lock", _LOCK_SECONDS)
            self._readers = _sqlite_engine(url, "BEGIN")
            self._writers = _sqlite_engine(url, "BEGIN IMMEDIATE", "PRAGMA journal_mode = WAL;")
        else:
            self._readers = _postgresql_engine(url, "REPEATABLE READ")
            self._writers = _postgresql_engine(url, "READ COMMITTED", _POSTGRESQL_WRITER)

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with _outages_named(), self._readers.connect() as connection:
            yield Reader(connection)

    @contextmanager
    def write(self) -> Iterator[Writer]:
        """What is written is durable once the block has ended."""
        with self.exclusive() as connection, connection.begin():
            writer = Writer(connection)
            yield writer
            writer.save_state()

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        with (
            _outages_named(),
            self._own_turn(),
            self._sqlite_turn(),
            self._writers.connect() as own,
        ):
            yield own

    @contextmanager
    def _own_turn(self) -> Iterator[None]:
        """Without a limit, threads behind a stuck writer would each wait out all before them."""
        if not self._turn.acquire(timeout=_LOCK_SECONDS):
            raise UnavailableError(_BUSY)
        try:
            yield
        finally:
            self._turn.release()

    @contextmanager
    def _sqlite_turn(self) -> Iterator[None]:
        """SQLite's own lock backs off so far that an import would starve live writes.

        This one also keeps a write from overlapping another connection's checkpoint, which can
        corrupt the file in versions before 3.51.3.
        """
        if self._file_lock is None:
            yield
        else:
            with self._file_lock.acquire(poll_interval=0.002):
                yield

    def empty_log(self, patience_seconds: float = 0) -> None:
        """Clear SQLite's write-ahead log of deleted text, unless a reader outlasts the patience."""
        if self.is_sqlite:
            with self.exclusive() as connection:
                driver: Any = connection.connection.driver_connection
                driver.executescript(f"""
                    PRAGMA busy_timeout = {int(patience_seconds * 1000)};
                    PRAGMA wal_checkpoint(TRUNCATE);
                    {_SQLITE_PRAGMAS}
                """)

    def ping(self) -> None:
        with self.read() as reader:
            reader.connection.exec_driver_sql("SELECT revision FROM state")

    def close(self) -> None:
        self._readers.dispose()
        self._writers.dispose()


def _parse_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "penchant.db"))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InvalidInputError(
        "PENCHANT_DATABASE_URL: Write postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE"
    )


def _sqlite_engine(url: URL, begin: str, setup: str = "") -> Engine:
    engine = create_engine(url, hide_parameters=True, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        # Left to itself, the driver begins no transaction for a read.
        connection.isolation_level = None
        connection.executescript(_SQLITE_PRAGMAS + setup)

    @event.listens_for(engine, "begin")
    def start(connection: Connection) -> None:
        connection.exec_driver_sql(begin)

    return engine


def _postgresql_engine(url: URL, isolation: str, setup: str = "") -> Engine:
    engine = create_engine(
        url,
        hide_parameters=True,
        isolation_level=isolation,
        pool_pre_ping=True,
        connect_args={"connect_timeout": 5},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        if setup:
            connection.execute(setup)
            connection.commit()

    return engine


@contextmanager
def _outages_named() -> Iterator[None]:
    try:
        with full_disk_named():
            yield
    except filelock.Timeout as error:
        raise UnavailableError(_BUSY) from error
    except (exc.DBAPIError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", error)
        if _is_full(cause):
            raise DiskFullError("The database's disk is full. Make room, and try again") from error
        if not _is_outage(error):
            raise
        summary = str(cause).partition("\n")[0]
        raise UnavailableError(f"The database cannot be used just now: {summary}") from error


def _is_full(cause: object) -> bool:
    return (
        getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(cause, "sqlstate", None) == _POSTGRESQL_DISK_FULL
    )


def _is_outage(error: exc.DBAPIError | exc.TimeoutError) -> bool:
    if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError):
        return True
    # The driver calls it an internal error when PostgreSQL ends a writer that has hung.
    return error.connection_invalidated
