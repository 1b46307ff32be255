"""Streams ratings, events, items or top-N lists in forms that an import reads back unchanged."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from pathlib import Path
from typing import Any, Literal

from pydantic_core import to_json

from app.data.timestamps import optional_iso_time
from app.files.escaping import guard, guard_json
from app.files.workspace import literal, open_workspace

ExportKind = Literal["ratings", "events", "items", "topn"]
ExportFormat = Literal["csv", "jsonl", "parquet"]
Page = Sequence[Sequence[Any]]
_Speller = Callable[[Any], object]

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
_REMEMBERED_CELLS = 2**16


def write_table(
    kind: ExportKind, pages: Iterable[Page], format: ExportFormat, scratch: Path
) -> Iterator[bytes]:
    """Yield a file of the rows in `pages`, holding one page at a time.

    Timestamps are Unix microseconds or None. `scratch` is an empty folder, which Parquet needs.
    """
    columns = _COLUMNS[kind]
    if format == "csv":
        return _write_csv(columns, pages)
    lines = _write_json_lines(columns, pages)
    return lines if format == "jsonl" else _write_parquet(columns, lines, scratch.resolve())


def _spelled(page: Page, spellers: Iterable[_Speller | None]) -> Iterator[tuple[Any, ...]]:
    """The rows, with each column's cells in the spelling of its speller."""
    columns = zip(zip(*page, strict=True), spellers, strict=False)
    return zip(*(map(spell, cells) if spell else cells for cells, spell in columns), strict=True)


def _write_csv(columns: dict[str, str], pages: Iterable[Page]) -> Iterator[bytes]:
    by_type: dict[str, _Speller | None] = {
        "DOUBLE": None,
        "INTEGER": None,
        # Ids recur far more often than not.
        "TEXT": lru_cache(_REMEMBERED_CELLS)(_csv_cell),
        "TIMESTAMPTZ": optional_iso_time,
    }
    spellers = [by_type.get(kind, _csv_cell) for kind in columns.values()]
    yield _csv_lines([columns])
    for page in pages:
        yield _csv_lines(_spelled(page, spellers))


def _csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return guard(value)
    return guard_json(to_json(value).decode()) if isinstance(value, bool | list | dict) else value


def _write_json_lines(columns: dict[str, str], pages: Iterable[Page]) -> Iterator[bytes]:
    spellers = [optional_iso_time if kind == "TIMESTAMPTZ" else None for kind in columns.values()]
    for page in pages:
        rows = map(dict, map(zip, repeat(columns), _spelled(page, spellers)))
        yield b"\n".join([*map(to_json, rows), b""])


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
