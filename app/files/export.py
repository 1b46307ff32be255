"""Streams ratings, events, items or top-N lists in forms that an import reads back unchanged."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from app.data.timestamps import optional_iso_time
from app.files.escaping import guard, guard_json
from app.files.workspace import literal, open_workspace

ExportKind = Literal["ratings", "events", "items", "topn"]
ExportFormat = Literal["csv", "jsonl", "parquet"]
Page = Sequence[tuple[Any, ...]]

MEDIA_TYPES: dict[ExportFormat, str] = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}

# The columns of each kind, in the order of a row's tuple, with their types in Parquet.
_COLUMNS: dict[ExportKind, dict[str, str]] = {
    "ratings": {"user": "TEXT", "item": "TEXT", "rating": "DOUBLE", "timestamp": "TIMESTAMPTZ"},
    "events": {
        "user": "TEXT",
        "item": "TEXT",
        "type": "TEXT",
        "value": "DOUBLE",
        "timestamp": "TIMESTAMPTZ",
        "id": "TEXT",
    },
    "items": {
        "item": "TEXT",
        "title": "TEXT",
        "categories": "TEXT[]",
        "available": "BOOLEAN",
        "properties": "JSON",
    },
    "topn": {"user": "TEXT", "rank": "INTEGER", "item": "TEXT", "score": "DOUBLE"},
}
_CHUNK_BYTES = 2**20

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def write_table(
    kind: ExportKind, pages: Iterable[Page], format: ExportFormat, scratch: Path
) -> Iterator[bytes]:
    """Yield a file of the rows in `pages`, holding one page at a time.

    Timestamps are Unix microseconds or None. `scratch` is an empty folder, which Parquet needs.
    """
    columns = _COLUMNS[kind]
    names = list(columns)
    if "timestamp" in names:
        pages = (_with_iso_times(page, names.index("timestamp")) for page in pages)
    if format == "csv":
        return _write_csv(names, pages)
    lines = _write_json_lines(names, pages)
    return lines if format == "jsonl" else _write_parquet(columns, lines, scratch.resolve())


def _with_iso_times(page: Page, place: int) -> Page:
    return [(*row[:place], optional_iso_time(row[place]), *row[place + 1 :]) for row in page]


def _write_csv(names: list[str], pages: Iterable[Page]) -> Iterator[bytes]:
    yield _csv_lines([names])
    for page in pages:
        yield _csv_lines(map(_csv_cell, row) for row in page)


def _csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return guard(value)
    return guard_json(_to_json(value)) if isinstance(value, bool | list | dict) else value


def _write_json_lines(names: list[str], pages: Iterable[Page]) -> Iterator[bytes]:
    for page in pages:
        yield "".join(_to_json(dict(zip(names, row, strict=True))) + "\n" for row in page).encode()


def _write_parquet(
    columns: dict[str, str], json_lines: Iterable[bytes], scratch: Path
) -> Iterator[bytes]:
    """DuckDB writes Parquet only to a file, so the rows pass through the disk."""
    rows, target = scratch / "rows.jsonl", scratch / "rows.parquet"
    with rows.open("wb") as file:
        file.writelines(json_lines)
    with open_workspace(rows, scratch) as workspace:
        workspace.rows(f"""
            COPY (FROM read_ndjson({literal(rows)}, columns={columns}, hive_partitioning=false))
            TO {literal(target)} (FORMAT parquet)
        """)
    with target.open("rb") as parquet:
        while chunk := parquet.read(_CHUNK_BYTES):
            yield chunk
