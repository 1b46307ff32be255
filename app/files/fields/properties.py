"""An item's extra columns, as one JSON object."""

from app import limits
from app.errors import InvalidInputError
from app.files.fields.field import Field, is_filled
from app.files.fields.numbers import find_mark, number_sql
from app.files.options import ImportOptions
from app.files.table import Column, Table
from app.files.workspace import Workspace, literal

# Leading zeros and long runs of digits mark a code, such as a postcode, and not an amount.
_CODE = r"^0\d|^\+|\d{16}|^\d+[eE]\d+$"


def properties_field(
    workspace: Workspace, table: Table, columns: list[Column], options: ImportOptions
) -> Field:
    most = limits.PROPERTIES_PER_ITEM
    if len(columns) > most:
        raise InvalidInputError(
            f"The file has {len(columns)} extra columns, and an item at most {most} properties. "
            "Remove some columns."
        )
    value, pairs = "'{}'", []
    for column in columns:
        if column.name == "properties":
            # The shape that POST /items takes, and that an export has.
            is_object = f"try(json_type({column.text})) = 'OBJECT'"
            value = f"if({is_object}, {column.text}, json_object('properties', {column.text}))"
        else:
            typed = column.json or _typed_sql(workspace, table, column, options)
            pairs.append(f"{literal(column.name[: limits.ID_LENGTH])}, {typed}")
    extras = f"json_object({', '.join(pairs)})"
    value = f"nullif(json_merge_patch('{{}}', {value}, {extras}), '{{}}')::JSON"
    checks = [
        (f"len(json_keys(properties)) > {most}", f"'the item has more than {most} properties'"),
        (
            r"contains(replace(properties::VARCHAR, '\\', ''), '\u0000')",
            "'a property holds a NUL character'",
        ),
    ]
    return Field("properties", value, checks)


def _typed_sql(workspace: Workspace, table: Table, column: Column, options: ImportOptions) -> str:
    """Give a column of text one type, so that filters can compare its values."""
    cell = column.text
    number = number_sql(cell, options.decimal or find_mark(workspace, table, column))
    truths, numbers, whole = workspace.row(f"""
        SELECT bool_and(lower({cell}) IN ('true', 'false')),
            bool_and(coalesce(isfinite({number}), false) AND NOT regexp_matches({cell}, '{_CODE}')),
            bool_and({number} % 1 = 0 AND abs({number}) < 1e15)
        FROM {table.name} WHERE {is_filled(column)}
    """)
    if truths:
        return f"try_cast({cell} AS BOOLEAN)"
    if numbers:
        return f"try_cast({number} AS {'BIGINT' if whole else 'DOUBLE'})"
    return cell
