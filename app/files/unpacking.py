"""Takes a file out of its gzip or zip, and picks the members of a zip that hold data."""

import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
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
    is_companion: bool = False  # whether only its name suggests that it is the catalogue


@dataclass
class Unpacked:
    sources: list[Source]  # the one that was asked for comes first
    members: list[str] = field(default_factory=list)  # every file of a zip that may hold data
    failures: dict[str, str] = field(default_factory=dict)  # why a companion was not taken out


def unpack(workspace: Workspace, path: Path, options: ImportOptions) -> Unpacked:
    size = path.stat().st_size
    _check_size(size, limits.UPLOAD_BYTES)
    with _refusing_damage():
        path = _gunzip(workspace, path)
        if not _is_archive(path):
            return Unpacked([Source(path, options)])
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if _may_hold_data(name)]
            asked = _choose_member(names, options)
            file = _take_out(workspace, archive, asked, size, _allowance(size))
            unpacked = Unpacked([Source(file, options, asked)], names)
            if not options.member and (name := _find_catalogue(names)) and name != asked:
                room = _allowance(size) - archive.getinfo(asked).file_size
                # The other options describe the file that was asked for, not its catalogue.
                own_options = ImportOptions(kind="items", encoding=options.encoding)
                try:
                    file = _take_out(workspace, archive, name, size, room)
                    unpacked.sources.append(Source(file, own_options, name, is_companion=True))
                except (InvalidInputError, TooLargeError) as error:
                    unpacked.failures[name] = str(error)
    return unpacked


def _take_out(
    workspace: Workspace, archive: zipfile.ZipFile, name: str, packed_bytes: int, room: int
) -> Path:
    _check_size(archive.getinfo(name).file_size, room)
    with _refusing_damage(), _open_member(archive, name) as stream:
        member = _gunzip(workspace, _extract(workspace, stream, lambda: packed_bytes))
        if _is_archive(member):
            raise InvalidInputError(f"{name} is a zip inside a zip. Send it on its own.")
    return member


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


def _choose_member(names: list[str], options: ImportOptions) -> str:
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
            f"and say what it holds with kind=. The zip has: {list_members(names) or 'no data'}."
        )
    return candidates[0]


def _find_catalogue(names: list[str]) -> str | None:
    """Prefer a plain name, such as products.csv, to one like order_items.csv."""
    likely = [name for name in names if names_kind(name, "items")]
    likely = [name for name in likely if names_kind(name, "items", prefixed=False)] or likely
    return likely[0] if len(likely) == 1 else None


def list_members(names: list[str]) -> str:
    return ", ".join(names[:_LISTED_MEMBERS]) + (" and more" * (len(names) > _LISTED_MEMBERS))
