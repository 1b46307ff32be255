"""Reads JSON and JSON Lines."""

import re

import duckdb

from app.errors import InvalidInputError
from app.files.formats.grid import read_csv_sql
from app.files.formats.text import Text
from app.files.names import count_known_fields, has_field, names_kind, normalise
from app.files.options import ImportOptions
from app.files.table import Column, Table
from app.files.workspace import MAX_COLUMNS, Workspace, literal

# A document that wraps its records in an object is parsed whole, in many times its size.
_WRAPPED_BYTES = 2**24
# Comments and code fences are not JSON, but a file that starts with them is still meant as JSON.
_PREAMBLE = r"\s*+(?:(?://|#|```).*+\s*+)*+"
_ENVELOPE_KEYS = {"data", "results", "records", "rows"}


def is_json(text: Text) -> bool:
    return bool(re.match(_PREAMBLE + r'(\{\s*["}]|\[\s*([{\[\]]|$))', text.head))


def read_json(workspace: Workspace, text: Text, options: ImportOptions) -> Table:
    if _is_lines(text):
        records = _store_lines(workspace, text)
    else:
        records = _store_document(workspace, text, options)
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
    if len(keys) > MAX_COLUMNS or (not keys and workspace.rows(f"FROM {name} LIMIT 1")):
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
    # A first line that ends in a bracket, comma or colon goes on in the next one.
    before_object = r"(.*[^\s\[,:])?[ \t]*\n\s*\{"
    return bool(
        re.match(_PREAMBLE + rf"\{{({before_object}|.*\}}[ \t]*\n\s*[^\s,\]}}])", text.head)
    )


def _store_lines(workspace: Workspace, text: Text) -> str:
    # No valid JSON holds this control character, so each line is one cell.
    source = read_csv_sql(text.path, ["text"], "\x1f", quote="")
    lines = workspace.store(f"FROM {source}")
    return workspace.view(f"SELECT rowid + 1 AS line, text FROM {lines}")


def _store_document(workspace: Workspace, text: Text, options: ImportOptions) -> str:
    shape = "array" if text.head.lstrip().startswith("[") else "unstructured"
    try:
        records = workspace.store(f"""
            SELECT json::VARCHAR AS text FROM read_json_objects({literal(text.path)},
                format='{shape}', maximum_object_size={_WRAPPED_BYTES}, hive_partitioning=false)
        """)
    except duckdb.InvalidInputException as error:
        raise InvalidInputError(
            "The JSON is cut short or malformed, as by a comment or a trailing comma, or one "
            "object in it passes "
            f"{_WRAPPED_BYTES // 2**20} MiB. Send a plain array of objects, or JSON Lines."
        ) from error
    is_lone = shape != "array" and workspace.row(f"SELECT count(*) FROM {records}") == (1,)
    if is_lone and not _is_row(workspace, records, options):
        records = _unwrap(workspace, records)
    return workspace.view(f"SELECT rowid + 1 AS line, text FROM {records}")


def _is_row(workspace: Workspace, document: str, options: ImportOptions) -> bool:
    """Tell one row that holds a list, such as an item with its variants, from an envelope."""
    members = workspace.rows(f"""
        SELECT key, type IN ('OBJECT', 'ARRAY') FROM {document}, json_each(text)
        WHERE key IS NOT NULL
    """)
    plain = [key for key, is_nested in members if not is_nested]
    holds_rows = any(
        is_nested and (normalise(key) in _ENVELOPE_KEYS or names_kind(key, options.kind))
        for key, is_nested in members
    )
    # An envelope may have an id of its own, but seldom another field beside it.
    has_own_id = has_field(plain, "id") and count_known_fields(plain) > 1
    return not holds_rows and (
        has_field(plain, "item") or options.item_column in plain or has_own_id
    )


def _unwrap(workspace: Workspace, document: str) -> str:
    """Take the rows out of an envelope such as {"count": 2, "data": [...]}."""
    lists = workspace.store(f"""
        SELECT value FROM (SELECT unnest(json_extract(text, '$.*')) AS value FROM {document})
        WHERE json_type(value, '$[0]') = 'OBJECT'
    """)
    (count,) = workspace.row(f"SELECT count(*) FROM {lists}")
    if count > 1:
        raise InvalidInputError("The JSON holds several lists of objects. Send one at a time.")
    if count:
        return workspace.store(
            f"SELECT unnest(json_extract(value, '$[*]'))::VARCHAR AS text FROM {lists}"
        )
    (has_columns,) = workspace.row(
        f"SELECT bool_and(type IN ('OBJECT', 'ARRAY')) FROM {document}, json_each(text)"
    )
    return _transpose(workspace, document) if has_columns else document


def _transpose(workspace: Workspace, document: str) -> str:
    """Make rows of an object of columns, which is what pandas writes unless told otherwise."""
    return workspace.store(f"""
        SELECT json_group_object(name, cell)::VARCHAR AS text FROM (
            SELECT name, unnest(cells) AS cell, generate_subscripts(cells, 1) AS place FROM (
                SELECT key AS name,
                    json_extract(value, '$.*') || json_extract(value, '$[*]') AS cells
                FROM {document}, json_each(text)))
        GROUP BY place ORDER BY place
    """)
