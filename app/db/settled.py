"""Long reads, for exports and backups."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from sqlalchemy import event

from app.db import leases
from app.db.database import Database
from app.db.transaction import Reader
from app.errors import ConflictError

_POLL_SECONDS = 0.1


@contextmanager
def read_settled(database: Database, wait: float, check: Callable[[], None]) -> Iterator[Reader]:
    """Read at a revision at which no import is half stored. `check` may raise to stop waiting."""
    deadline = time.monotonic() + wait
    while True:
        with database.read() as reader:
            if not leases.import_is_storing(reader):
                with _closing_cursors(reader):
                    yield reader
                return
        if time.monotonic() >= deadline:
            raise ConflictError(
                "An import is half stored. Try again when it has ended, or give a longer `wait`"
            )
        check()
        time.sleep(_POLL_SECONDS)


@contextmanager
def _closing_cursors(reader: Reader) -> Iterator[None]:
    """On SQLite a half-read cursor outlives its transaction, and goes on holding its view."""
    with ExitStack() as cursors:

        @event.listens_for(reader.connection, "after_cursor_execute")
        def remember(_connection: object, cursor: Any, *_: object) -> None:
            cursors.callback(cursor.close)

        yield
