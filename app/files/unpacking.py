"""Takes a file out of its gzip or zip, and picks the members of a zip that hold data."""

import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from app import limits
from app.data.batches import Kind
from app.errors import InvalidInputError, TooLargeError
from app.files.names import names_kind
from app.files.options import ImportOptions
from app.files.workspace import Workspace

_CHUNK_BYTES = 2**24
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
# A sheet is read whole, into about as much memory as its unpacked XML takes.
_WORKBOOK_BYTES = 2**29
# Real tables shrink far less than this, so a bomb is stopped long before the upload limit.
_EXPANSION = 200
_ANY_EXPANSION_BYTES = 2**28
_LISTED_MEMBERS = 10


@dataclass(frozen=True)
class Source:
    """One table's bytes, and how to read them."""

    path: Path
    options: ImportOptions
    member: str | None = None


def unpack(workspace: Workspace, path: Path, options: ImportOptions) -> tuple[list[Source], str]:
    """Return the tables to read, the one asked for first, and the names of any files left."""
    size = path.stat().st_size
    _check_size(size, limits.UPLOAD_BYTES)
    with _refusing_damage():
        path = _gunzip(workspace, path)
        if not _is_archive(path):
            return [Source(path, options)], ""
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if _may_hold_data(name)]
            chosen = _choose_members(names, options)
            _check_size(sum(archive.getinfo(n).file_size for n in chosen), _allowance(size))
            sources = []
            for name, member_options in chosen.items():
                with _open_member(archive, name) as stream:
                    member = _gunzip(workspace, _extract(workspace, stream, lambda: size))
                if _is_archive(member):
                    raise InvalidInputError(f"{name} is a zip inside a zip. Send it on its own.")
                sources.append(Source(member, member_options, name))
    return sources, _list_members([name for name in names if name not in chosen])


def starts_with(path: Path, *signatures: bytes, at: int = 0) -> bool:
    with path.open("rb") as file:
        file.seek(at)
        return file.read(8).startswith(signatures)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        raise InvalidInputError("The archive is damaged or cut short. Send it again.") from error


def _open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except RuntimeError as error:
        raise InvalidInputError(
            f"{name} has a password, or a kind of compression that cannot be read. "
            "Unpack the zip, and send the file itself."
        ) from error


def _is_archive(path: Path) -> bool:
    """Tell a zip of files from a workbook, which is a zip too."""
    if not starts_with(path, b"PK\x03\x04", b"PK\x05\x06"):
        return False
    with zipfile.ZipFile(path) as archive:
        if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
            return True
        _check_size(sum(member.file_size for member in archive.infolist()), _WORKBOOK_BYTES)
        return False


def _gunzip(workspace: Workspace, path: Path) -> Path:
    if not starts_with(path, b"\x1f\x8b"):
        return path
    with path.open("rb") as packed, gzip.open(packed) as stream:
        return _extract(workspace, stream, packed.tell)


def _extract(
    workspace: Workspace, stream: IO[bytes] | gzip.GzipFile, packed_bytes: Callable[[], int]
) -> Path:
    """Copy `stream` to a new file, stopping once it outgrows the packed bytes read so far."""
    target = workspace.new_file()
    with target.open("wb") as file:
        while chunk := stream.read(_CHUNK_BYTES):
            _check_size(file.tell() + len(chunk), _allowance(packed_bytes()))
            file.write(chunk)
            workspace.advance()
    return target


def _allowance(packed_bytes: int) -> int:
    return min(limits.UPLOAD_BYTES, max(_ANY_EXPANSION_BYTES, _EXPANSION * packed_bytes))


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(
            f"Unpacked, the file passes the limit of {limit / 2**20:,.0f} MiB. "
            "Split it, and import each part."
        )


def _may_hold_data(name: str) -> bool:
    base = PurePosixPath(name).name.lower()
    return not name.endswith("/") and not base.startswith((".", "readme", "license"))


def _choose_members(names: list[str], options: ImportOptions) -> dict[str, ImportOptions]:
    def holding(kind: Kind) -> list[str]:
        return [name for name in names if names_kind(name, kind)]

    if options.member:
        candidates = [name for name in names if options.member in (name, PurePosixPath(name).name)]
    elif len(names) == 1:
        candidates = names
    else:
        candidates = holding(options.kind) or holding("ratings") * (options.kind == "events")
    if len(candidates) != 1:
        raise InvalidInputError(
            f"Cannot tell which file of the zip holds the {options.kind}. Choose with member=, "
            f"and say what it holds with kind=. The zip has: {_list_members(names) or 'no data'}."
        )
    chosen = {candidates[0]: options}
    if not options.member and len(catalogues := holding("items")) == 1:
        # The other options describe the file that was asked for, not its catalogue.
        chosen.setdefault(catalogues[0], ImportOptions(kind="items", encoding=options.encoding))
    return chosen


def _list_members(names: list[str]) -> str:
    return ", ".join(names[:_LISTED_MEMBERS]) + (" and more" * (len(names) > _LISTED_MEMBERS))
