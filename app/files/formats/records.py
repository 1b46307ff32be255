"""Reads the formats whose values have names and types: JSON, JSON Lines and Parquet."""

import re
from pathlib import Path

import duckdb

from app.errors import InvalidInputError
from app.files.formats.grid import read_csv_sql
from app.files.formats.text import Text
from app.files.table import Column, Table
from app.files.workspace import MAX_COLUMNS, Workspace, literal

# A document that wraps its records in an object is parsed whole, in many times its size.
_WRAPPED_BYTES = 2**24


def is_json(text: Text) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*([{\[\]]|$))', text.head))


def read_json(workspace: Workspace, text: Text) -> Table:
    records = _store_lines(workspace, text) if _is_lines(text) else _store_document(workspace, text)
    name = workspace.store(f"""
        SELECT line, text,
            CASE WHEN NOT json_valid(text) THEN 'the row is not valid JSON'
                WHEN json_type(text) != 'OBJECT' THEN 'the row is not a JSON object' END AS fault,
            CASE WHEN fault IS NULL THEN text END AS record
        FROM {records} WHERE trim(text, chr(9) || ' ') != ''
    """)
    keys = workspace.rows(f"""
        SELECT key FROM (SELECT line, unnest(keys) AS key, generate_subscripts(keys, 1) AS place
            FROM (SELECT min(line) AS line, json_keys(record) AS keys FROM {name} GROUP BY keys))
        GROUP BY key ORDER BY min((line, place)) LIMIT {MAX_COLUMNS + 1}
    """)
    if not 0 < len(keys) <= MAX_COLUMNS:
        raise InvalidInputError(
            'The JSON holds no rows. Send an array of objects such as {"user": "ann", '
            '"item": "tea", "rating": 4}, or one such object on each line.'
        )
    columns = []
    for number, (key,) in enumerate(keys, start=1):
        pointer = literal("/" + key.replace("~", "~0").replace("/", "~1"))
        value = f"json_extract(record, {pointer})"
        columns.append(Column(key, number, f"nullif(record ->> {pointer}, '')", value))
    return Table(name, columns, "text", text.notes)


def _is_lines(text: Text) -> bool:
    return bool(re.match(r"\s*\{.*\n\s*\{", text.head))


def _store_lines(workspace: Workspace, text: Text) -> str:
    # No valid JSON holds this control character, so each line is one cell.
    source = read_csv_sql(text.path, ["text"], "\x1f", quote="")
    lines = workspace.store(f"FROM {source}")
    return workspace.view(f"SELECT rowid + 1 AS line, text FROM {lines}")


def _store_document(workspace: Workspace, text: Text) -> str:
    shape = "array" if text.head.lstrip().startswith("[") else "unstructured"
    try:
        records = workspace.store(f"""
            SELECT json::VARCHAR AS text FROM read_json_objects({literal(text.path)},
                format='{shape}', maximum_object_size={_WRAPPED_BYTES}, hive_partitioning=false)
        """)
    except duckdb.InvalidInputException as error:
        raise InvalidInputError(
            "The JSON is malformed or cut short, or one object in it passes "
            f"{_WRAPPED_BYTES // 2**20} MiB. Send a plain array of objects, or JSON Lines."
        ) from error
    if shape != "array" and workspace.row(f"SELECT count(*) FROM {records}") == (1,):
        records = _unwrap(workspace, records)
    return workspace.view(f"SELECT rowid + 1 AS line, text FROM {records}")


def _unwrap(workspace: Workspace, document: str) -> str:
    """Take the rows out of an envelope such as {"count": 2, "data": [...]}."""
    lists = workspace.store(f"""
        SELECT value FROM (SELECT unnest(json_extract(text, '$.*')) AS value FROM {document})
        WHERE json_type(value, '$[0]') = 'OBJECT'
    """)
    (count,) = workspace.row(f"SELECT count(*) FROM {lists}")
    if count > 1:
        raise InvalidInputError("The JSON holds several lists of objects. Send one at a time.")
    rows = f"SELECT unnest(json_extract(value, '$[*]'))::VARCHAR AS text FROM {lists}"
    return workspace.store(rows) if count else document


def read_parquet(workspace: Workspace, path: Path) -> Table:
    source = f"read_parquet({literal(path)}, hive_partitioning=false)"
    try:
        schema = workspace.rows(f"DESCRIBE FROM {source}")
        cells = [f"cell{index}" for index in range(len(schema))]
        values = workspace.store(f"FROM {source} AS source({', '.join(cells)})")
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        raise InvalidInputError("The Parquet file is damaged or cut short.") from error
    columns = [
        Column(key, number, f"nullif({_as_text(cell, sql_type)}, '')", f"to_json({cell})")
        for number, (cell, (key, sql_type, *_)) in enumerate(zip(cells, schema, strict=True), 1)
    ]
    name = workspace.view(f"SELECT rowid + 1 AS line, NULL::VARCHAR AS fault, * FROM {values}")
    pairs = ", ".join(f"{literal(column.name)}, {column.json}" for column in columns)
    return Table(name, columns, f"json_object({pairs})::VARCHAR")


def _as_text(cell: str, sql_type: str) -> str:
    if sql_type == "BLOB":
        return f"try(decode({cell}))"
    nested = sql_type.endswith(("]", ")")) and not sql_type.startswith(("DECIMAL", "ENUM"))
    return f"to_json({cell})::VARCHAR" if nested else f"{cell}::VARCHAR"
