"""Picks a reader from a file's first bytes, since an upload has no name."""

from app.errors import InvalidInputError
from app.files.formats.delimited import read_delimited
from app.files.formats.parquet import read_parquet
from app.files.formats.records import is_json, read_json
from app.files.formats.text import decode
from app.files.formats.workbook import read_workbook
from app.files.table import Table
from app.files.unpacking import Source, starts_with
from app.files.workspace import Workspace

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FOREIGN = (b"%PDF", b"\x89PNG", b"BZh9", b"\xfd7zXZ", b"7z\xbc", b"(\xb5/\xfd", b"SQLite f")
_MARKUP = (b"<?xml", b"<!DOCTYP", b"<!doctyp", b"<html")


def read_table(workspace: Workspace, source: Source) -> Table:
    path, options = source.path, source.options
    if starts_with(path, b"PAR1"):
        return read_parquet(workspace, path)
    if starts_with(path, *_WORKBOOKS):
        return read_workbook(workspace, path, options)
    if starts_with(path, *_FOREIGN, *_MARKUP) or starts_with(
        path, b"ustar\0", b"ustar  \0", at=257
    ):
        raise InvalidInputError(
            "This format cannot be read. Send CSV, JSON, Parquet or xlsx: plain, gzipped or zipped."
        )
    text = decode(workspace, path, options.encoding)
    if is_json(text):
        return read_json(workspace, text, options)
    return read_delimited(workspace, text, options)
