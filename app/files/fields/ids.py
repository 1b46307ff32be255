"""Ids, which stay text."""

from app import limits
from app.files.fields.field import Field
from app.files.table import Column, Table
from app.files.workspace import Workspace


def id_field(
    workspace: Workspace, table: Table, column: Column, name: str, *, required: bool = True
) -> Field:
    value = column.text
    whole = rf"regexp_replace({value}, '^(-?\d+)\.0+$', '\1')"
    checks = [(f'"{name}" IS NULL', f"'the {name} is missing'")] if required else []
    if column.json:
        value = f"""CASE WHEN NOT suffix({value}, '0') OR NOT contains({value}, '.')
            OR json_type({column.json}) = 'VARCHAR' THEN {value} ELSE {whole} END"""
        checks.append((
            f"""CASE WHEN "{name}" >= '[' THEN
                json_type({column.json}) IN ('ARRAY', 'OBJECT', 'BOOLEAN') END""",
            f"'the {name} is neither text nor a number'",
        ))  # fmt: skip
    elif _was_floats(workspace, table, column):
        value = whole
    return Field(name, value, checks + text_checks(name, limits.ID_LENGTH))


def text_checks(name: str, longest: int) -> list[tuple[str, str]]:
    return [
        (f'length("{name}") > {longest}', f"'the {name} is longer than {longest:,} characters'"),
        (f'contains("{name}", chr(0))', f"'the {name} holds a NUL character'"),
    ]


def _was_floats(workspace: Workspace, table: Table, column: Column) -> bool:
    """Whether every id is written like 7.0, as pandas writes whole numbers beside a gap."""
    return not workspace.rows(rf"""
        SELECT 1 FROM {table.name} WHERE NOT regexp_full_match({column.text}, '-?\d+\.0+') LIMIT 1
    """)
