"""Reads Parquet."""

from pathlib import Path

import duckdb

from app.errors import InvalidInputError
from app.files.table import Column, Table
from app.files.workspace import Workspace, literal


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
