"""Makes a staged backup's rows an empty service's own, in one transaction.

Keys and arrivals stay as they are, since snapshots hold them. Every revision is raised by the one
that the service has reached. Their order is kept, and with it who is folded in afresh; and to a
follower the whole backup is ordinary news on the change feed.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from sqlalchemy import Column, ColumnElement, Table, case, delete, select, update

from app.db import jobs, keys, tables
from app.db.dump import KEPT_TABLES, insert_page, read_pages
from app.db.transaction import Reader, Writer
from app.errors import ConflictError

_REPLACED = [table for table in KEPT_TABLES if table not in (tables.state, tables.api_keys)]


def require_empty(reader: Reader) -> None:
    if reader.state.last_user or reader.state.last_item:
        raise ConflictError(
            "A backup restores only into a service that has never held any data. "
            "Start one with a new data folder and database"
        )
    if jobs.open_jobs(reader):
        raise ConflictError("Jobs are queued or running. Let them end, or cancel them")


def rename_snapshots(staged: Writer, new_names: Mapping[str, str]) -> None:
    snapshot = tables.versions.c.snapshot
    for old, new in new_names.items():
        staged.connection.execute(update(tables.versions).where(snapshot == old), {"snapshot": new})


def adopt(
    writer: Writer, staged: Reader, checkpoint: str | None, check: Callable[[], None]
) -> None:
    """`checkpoint` stands in for the staged one, with its revisions already raised."""
    offset = writer.state.revision
    for table in reversed(_REPLACED):
        writer.connection.execute(delete(table))
    for table in _REPLACED:
        for page in read_pages(staged, select(*_raised(table, offset))):
            check()
            insert_page(writer.connection, table, table.c.keys(), page)
    _add_keys(writer, staged)

    values = staged.connection.execute(select(*_raised(tables.state, offset))).mappings().one()
    revision = max(values["revision"], offset) + 1
    ours = {
        "revision": revision,
        "models_changed": revision,
        "keys_changed": revision,
        # News to followers, yet no later than any training, which it would make stale.
        "types_changed": max(values["types_changed"], offset + 1),
        "last_model": max(values["last_model"], writer.state.last_model),
        "last_job": writer.state.last_job,
        "checkpoint": checkpoint,
    }
    writer.set_state(**{**values, **ours})


def _raised(table: Table, offset: int) -> list[ColumnElement[Any]]:
    """Revision 0 stands for never, and stays."""
    return [
        case((column > 0, column + offset), else_=column).label(column.name)
        if _holds_revision(column)
        else column
        for column in table.c
    ]


def _holds_revision(column: Column[Any]) -> bool:
    return column.name.endswith(("revision", "_changed")) or column.name in ("pruned", "imported")


def _add_keys(writer: Writer, staged: Reader) -> None:
    """The service keeps its own, one of which may be making this call."""
    known = {part for key in keys.all_keys(writer) for part in (key.id, key.digest)}
    for key in keys.all_keys(staged):
        if known.isdisjoint((key.id, key.digest)):
            writer.connection.execute(tables.api_keys.insert(), asdict(key))
