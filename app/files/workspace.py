"""The scratch folder and the private DuckDB database in which one file is checked."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from app.errors import DiskFullError

MAX_COLUMNS = 1_000
MAX_ROW_BYTES = 2**21

_STREAMED_ROWS = 10_000
_MEMORY_LIMIT = "400MB"
# Each thread needs buffers of its own within that limit.
_THREADS = 2


@dataclass
class Workspace:
    database: duckdb.DuckDBPyConnection
    folder: Path
    on_progress: Callable[[float], None]
    _steps: int = 0
    _passing: list[str] = field(default_factory=list)
    _numbers: Iterator[int] = field(default_factory=count)

    def new_file(self) -> Path:
        return self.folder / f"part{next(self._numbers)}"

    def store(self, query: str, *, lasting: bool = False) -> str:
        """Keep a query's rows, in order, in a new table, and return its name."""
        name = f"table{next(self._numbers)}"
        self.rows(f"CREATE TABLE {name} AS {query}")
        if not lasting:
            self._passing.append(name)
        self.advance()
        return name

    def sweep(self) -> None:
        """Drop the tables that are not lasting, which would otherwise be spilled to disk."""
        while self._passing:
            self.rows(f"DROP TABLE {self._passing.pop()}")

    def view(self, query: str) -> str:
        name = f"view{next(self._numbers)}"
        self.rows(f"CREATE VIEW {name} AS {query}")
        return name

    def columns(self, query: str) -> list[list[Any]]:
        return [array.tolist() for array in self.database.execute(query).fetchnumpy().values()]

    def stream(self, query: str) -> Iterator[tuple[Any, ...]]:
        result = self.database.execute(query)
        while rows := result.fetchmany(_STREAMED_ROWS):
            yield from rows

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.database.execute(query).fetchall()

    def row(self, query: str) -> tuple[Any, ...]:
        return self.rows(query)[0]

    def advance(self) -> None:
        """Report a step, which lets the caller cancel. The number of steps is not known ahead."""
        self._steps += 1
        self.on_progress(self._steps / (self._steps + 8))


@contextmanager
def open_workspace(
    source: Path, folder: Path, on_progress: Callable[[float], None] = lambda share: None
) -> Iterator[Workspace]:
    """Open a database that can reach `source`, `folder` and nothing else."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "memory_limit": _MEMORY_LIMIT,
        "threads": _THREADS,
        "temp_directory": str(folder / "spill"),
    }
    with _full_spill_disk_named(), duckdb.connect(config=config) as database:
        workspace = Workspace(database, folder, on_progress)
        workspace.rows(f"""
            SET TimeZone = 'UTC';
            SET Calendar = 'gregorian';
            SET enable_progress_bar = false;
            SET allowed_paths = [{literal(source)}];
            SET allowed_directories = [{literal(folder)}];
            SET enable_external_access = false;
        """)
        yield workspace


@contextmanager
def _full_spill_disk_named() -> Iterator[None]:
    """DuckDB gives the cause only in words."""
    try:
        yield
    except duckdb.Error as error:
        if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):
            raise DiskFullError from error
        raise


def literal(value: object) -> str:
    """Quote a value as SQL text. Everything that comes from a file or an option passes here."""
    return "'" + str(value).replace("'", "''").replace("\0", "\ufffd") + "'"
