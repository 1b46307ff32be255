"""Ids, which stay text."""

from app import limits
from app.files.checking import starts_with_total
from app.files.fields.field import Field
from app.files.table import Column, Table
from app.files.workspace import Workspace, literal

# A spreadsheet formats a whole column alike, so its first rows show what was done to it.
_SAMPLE_ROWS = 10_000
_REFORMATTED = r"\d[.,]\d+[eE]\+\d\d|[1-9]\d{0,2}([.,\x{a0}\x{202f}]\d{3})+"


def id_field(
    workspace: Workspace, table: Table, column: Column, name: str, *, required: bool = True
) -> Field:
    cell = column.text
    whole = rf"regexp_replace({cell if column.json else column.exact}, '^(-?\d+)\.0+$', '\1')"
    checks = [(f'"{name}" IS NULL', f"'the {name} is missing'")] if required else []
    if column.json:
        value = f"""CASE WHEN NOT suffix({cell}, '0') OR NOT contains({cell}, '.')
            OR json_type({column.json}) = 'VARCHAR' THEN {cell} ELSE {whole} END"""
        checks.append((
            f"""CASE WHEN "{name}" >= '[' THEN
                json_type({column.json}) IN ('ARRAY', 'OBJECT', 'BOOLEAN') END""",
            f"'the {name} is neither text nor a number'",
        ))  # fmt: skip
    else:
        value = whole if _was_floats(workspace, table, column) else f"nullif({column.exact}, '')"
    checks += text_checks(name, limits.ID_LENGTH)
    return Field(name, value, checks, _find_reformatted(workspace, table, column))


def text_checks(name: str, longest: int) -> list[tuple[str, str]]:
    return [
        (f'length("{name}") > {longest}', f"'the {name} is longer than {longest:,} characters'"),
        (f'contains("{name}", chr(0))', f"'the {name} holds a NUL character'"),
    ]


def _was_floats(workspace: Workspace, table: Table, column: Column) -> bool:
    """Whether every id is written like 7.0, as pandas writes whole numbers beside a gap."""
    named = [other for other in table.columns if other.name] or table.columns
    # A repeated header and a row of totals hold no ids.
    return not workspace.rows(rf"""
        SELECT 1 FROM {table.name} WHERE NOT regexp_full_match({column.text}, '-?\d+\.0+')
            AND {column.exact} IS NOT NULL
            AND ltrim({column.text}, chr(65279)) != {literal(column.name)}
            AND {starts_with_total(named)} IS NOT true LIMIT 1
    """)


def _find_reformatted(workspace: Workspace, table: Table, column: Column) -> list[str]:
    found = workspace.rows(f"""
        FROM (SELECT line, {column.text} AS cell FROM {table.name} LIMIT {_SAMPLE_ROWS})
        WHERE regexp_full_match(cell, '{_REFORMATTED}') LIMIT 1
    """)
    return [
        f'Line {line}: the id "{cell}" in "{column.label}" looks rounded or grouped by a '
        "spreadsheet, and was read as it is written. Export the column as text."
        for line, cell in found
    ]
