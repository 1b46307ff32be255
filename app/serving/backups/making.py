"""Backs up a running service, without holding up any write."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial

import structlog
from pydantic_core import to_json

from app.db import dump, versions
from app.db.settled import read_settled
from app.db.transaction import Reader
from app.serving.backups import archive
from app.serving.backups.archive import Manifest, TableEntry, ZipStream
from app.serving.service import Service

log = structlog.get_logger()

_CHUNK_BYTES = 2**20


class _OvertakenError(Exception):
    """A snapshot was retired before it could be copied."""


def make_backup(service: Service, wait: float, check: Callable[[], None]) -> Generator[bytes]:
    """The tables at one revision, and every snapshot that they name.

    If one of those is retired meanwhile, a later revision is taken. Snapshots never change, so
    only the new ones are left to copy.
    """
    copied: dict[str, list[str]] = {}
    with ZipStream() as stream:
        while True:
            with read_settled(service.database, wait, check) as reader:
                needed = versions.snapshots_in_use(reader)
                try:
                    for name in sorted(needed - copied.keys()):
                        copied[name] = yield from _add_snapshot(stream, service, name)
                except _OvertakenError:
                    continue
                yield from _add_tables(stream, reader, {name: copied[name] for name in needed})
                break
        yield from stream.finish()


def _add_snapshot(
    stream: ZipStream, service: Service, name: str
) -> Generator[bytes, None, list[str]]:
    """Return the names of its files, which are none if it is lost."""
    with ExitStack() as stack:
        try:
            paths = sorted((service.shelf.folder / name).iterdir())
            files = {path.name: stack.enter_context(path.open("rb")) for path in paths}
        except FileNotFoundError:
            files = {}
        # Removal follows the commit that retires it, so if it is in use now, it was opened whole.
        with service.database.read() as now:
            if name not in versions.snapshots_in_use(now):
                raise _OvertakenError
        if not files:
            log.warning("A snapshot is lost, so the backup lacks it", snapshot=name)
        for file_name, file in files.items():
            chunks = iter(partial(file.read, _CHUNK_BYTES), b"")
            yield from stream.add(archive.snapshot_member(name, file_name), chunks)
    return list(files)


def _add_tables(
    stream: ZipStream, reader: Reader, snapshots: dict[str, list[str]]
) -> Iterator[bytes]:
    """The manifest comes last, since it counts the rows."""
    manifest = Manifest(
        format=archive.FORMAT,
        release=archive.RELEASE,
        schema_revision=dump.schema_revision(reader),
        created_at=datetime.now(UTC),
        tables={},
        snapshots=snapshots,
    )

    def lines(table: dump.Dump) -> Iterator[bytes]:
        entry = manifest.tables[table.table] = TableEntry(columns=table.columns)
        for page in table.pages:
            entry.rows += len(page)
            yield b"\n".join([to_json(row, inf_nan_mode="null") for row in page]) + b"\n"

    for table in dump.dump_tables(reader):
        yield from stream.add(archive.table_member(table.table), lines(table))
    yield from stream.add(archive.MANIFEST, [manifest.model_dump_json(indent=2).encode()])
