"""The layout of a backup, which docs/backup.md describes, and writing one as a stream."""

import io
from collections.abc import Iterable, Iterator
from datetime import datetime
from importlib.metadata import version
from typing import Annotated, Any
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic import BaseModel, StringConstraints

# Raise it when the layout changes, and go on reading the older ones. Tables follow migrations.
FORMAT = 1
RELEASE = version("penchant")
MANIFEST = "manifest.json"

# The only text of an archive that ever becomes part of a path.
FileName = Annotated[str, StringConstraints(pattern=r"^[\w\-]{1,64}\.\w{1,16}$")]


class Origin(BaseModel):
    """The part of a manifest that every format has."""

    format: int
    release: str


class TableEntry(BaseModel):
    columns: list[str]
    rows: int = 0


class Manifest(Origin):
    schema_revision: str
    created_at: datetime
    tables: dict[str, TableEntry]
    snapshots: dict[str, list[FileName]]


def table_member(table: str) -> str:
    return f"tables/{table}.jsonl"


def snapshot_member(snapshot: str, file: str) -> str:
    return f"snapshots/{snapshot}/{file}"


class ZipStream(io.RawIOBase):
    """A zip that is handed on as it is written. Its methods yield the bytes to send."""

    def __init__(self) -> None:
        self._written: list[bytes] = []
        # Harder packing would be several times slower, for a file that is little smaller.
        self._zip = ZipFile(self, "w", ZIP_DEFLATED, compresslevel=1)

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(data)

    def add(self, name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        with self._zip.open(name, "w", force_zip64=True) as member:
            for chunk in chunks:
                member.write(chunk)
                yield self._take()

    def finish(self) -> Iterator[bytes]:
        self._zip.close()
        yield self._take()

    def close(self) -> None:
        self._zip.close()
        super().close()

    def _take(self) -> bytes:
        taken, self._written = self._written, []
        return b"".join(taken)
