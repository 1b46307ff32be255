"""Reads a backup, and trusts none of it."""

import errno
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from pydantic_core import from_json

from app.db.dump import Dump, Page
from app.db.migrate import known_revisions
from app.errors import InvalidInputError
from app.serving.backups import archive
from app.serving.backups.archive import Manifest, Origin
from app.snapshots.store import make_durable

_CHUNK_BYTES = 2**19
# Of the manifest, and of one row.
_DOCUMENT_BYTES = 2**26
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OverflowError)


class DamagedError(InvalidInputError):
    def __init__(self, cause: object) -> None:
        super().__init__(
            f"The file is damaged, cut short, or not a Penchant backup: {cause}. Nothing was stored"
        )


class Backup:
    """Each member's checksum is tested as its end is read."""

    def __init__(self, path: Path) -> None:
        with _damage_named("it is no whole zip"):
            self._zip = ZipFile(path)

    def close(self) -> None:
        self._zip.close()

    def read_manifest(self) -> Manifest:
        unreadable = f"{archive.MANIFEST} cannot be read"
        with _damage_named(unreadable), self._zip.open(archive.MANIFEST) as member:
            text = member.read(_DOCUMENT_BYTES)
            origin = Origin.model_validate_json(text)
        if origin.format > archive.FORMAT or _numbers(origin.release) > _numbers(archive.RELEASE):
            raise _too_new(origin)
        with _damage_named(unreadable):
            manifest = Manifest.model_validate_json(text)
        if manifest.schema_revision not in known_revisions():
            raise _too_new(origin)
        if "state" in manifest.tables and manifest.tables["state"].rows != 1:
            raise DamagedError("its state is not one row")
        return manifest

    def dumps(self, manifest: Manifest) -> dict[str, Dump]:
        return {
            name: Dump(name, entry.columns, self._pages(archive.table_member(name), entry.rows))
            for name, entry in manifest.tables.items()
        }

    def extract_snapshot(self, manifest: Manifest, name: str, folder: Path) -> None:
        folder.mkdir(parents=True)
        for file_name in manifest.snapshots.get(name, ()):
            with (folder / file_name).open("wb") as file:
                file.writelines(self._chunks(archive.snapshot_member(name, file_name)))
        make_durable(*folder.iterdir(), folder, folder.parent)

    def _chunks(self, name: str) -> Iterator[bytes]:
        with _damage_named(f"{name} cannot be read"), self._zip.open(name) as member:
            while chunk := member.read(_CHUNK_BYTES):
                yield chunk

    def _pages(self, name: str, rows: int) -> Iterator[Page]:
        with _damage_named(f"{name} cannot be read"), self._zip.open(name) as member:
            while lines := member.read(_CHUNK_BYTES) + member.readline(_DOCUMENT_BYTES):
                page = from_json(b"[%b]" % b",".join(lines.splitlines()), allow_inf_nan=False)
                rows -= len(page)
                yield page
        if rows:
            raise DamagedError(f"{name} has the wrong number of rows")


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", release)[:3]]


def _too_new(origin: Origin) -> InvalidInputError:
    return InvalidInputError(
        f"This backup is from a newer Penchant ({origin.release}) than this one "
        f"({archive.RELEASE}). Upgrade, and restore it again"
    )


@contextmanager
def _damage_named(cause: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DamagedError(cause) from error
    except OSError as error:
        # A wrong offset or kind of compression, as opposed to a failing disk.
        if error.errno in (None, errno.EINVAL):
            raise DamagedError(cause) from error
        raise
