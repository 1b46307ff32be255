"""An item's extra columns, as its properties."""

from dataclasses import replace

from app import limits
from app.errors import InvalidInputError
from app.files.fields.field import Field, is_filled
from app.files.fields.numbers import as_amount, find_mark, number_sql
from app.files.options import ImportOptions
from app.files.table import Column, Table
from app.files.workspace import Workspace, literal

# Leading zeros and long runs of digits mark a code, such as a postcode, and not an amount.
_CODE = r"^0\d|^\+|\d{16}|^\d+[eE]\d+$"
# What a failed calculation leaves in a column of numbers.
_FAILED = r"(?i)nan|-?inf(inity)?|#[a-z/0]+[!?]"
_CURRENCY = r"[$€£¥₹]"
_DEPTH = limits.PROPERTY_DEPTH
_TOO_DEEP = rf"""CASE WHEN strlen(properties) > {2 * _DEPTH} THEN {_DEPTH} < list_reduce(
    [CASE WHEN token IN ('[', '{{') THEN 1 WHEN token IN (']', '}}') THEN -1 ELSE 0 END
        FOR token IN regexp_extract_all(properties, '"(?:[^"\\]|\\.)*"|[][{{}}]')],
    lambda depth, step: if(depth > {_DEPTH}, depth, depth + step)) END"""


def properties_field(
    workspace: Workspace, table: Table, item: Column, columns: list[Column], options: ImportOptions
) -> Field:
    """A JSON array of two objects: a `properties` column's own, and one of the other columns."""
    most = limits.PROPERTIES_PER_ITEM
    if len(columns) > most:
        raise InvalidInputError(
            f"The file has {len(columns)} extra columns, and an item at most {most} properties. "
            "Remove some columns."
        )
    own, pairs, notes = "'{}'", [], []
    for column in columns:
        if column.name == "properties":
            # The shape that POST /items takes, and that an export has.
            is_object = f"try(json_type({column.text})) = 'OBJECT'"
            own = f"if({is_object}, {column.text}, json_object('properties', {column.text}))"
            continue
        typed = column.json
        if typed is None:
            typed, doubts = _type_column(workspace, table, item, column, options)
            notes += doubts
        pairs.append(f"{literal(column.name[: limits.ID_LENGTH])}, {typed}")
    checks = [
        (
            f"len(json_keys(properties, '$[0]')) + {len(pairs)} > {most}",
            f"'the item has more than {most} properties'",
        ),
        (
            r"contains(replace(properties::VARCHAR, '\\', ''), '\u0000')",
            "'a property holds a NUL character'",
        ),
        (_TOO_DEEP, "'a property is nested too deeply'"),
    ]
    value = f"json_array(({own})::JSON, json_object({', '.join(pairs)}))"
    return Field("properties", value, checks, notes)


def _type_column(
    workspace: Workspace, table: Table, item: Column, column: Column, options: ImportOptions
) -> tuple[str, list[str]]:
    """Give a column of text one type, so that filters can compare its values."""
    cell = column.text
    amount = replace(
        column, text=f"regexp_replace({as_amount(column).text}, ' ?{_CURRENCY} ?', '')"
    )
    try:
        mark, doubt = options.decimal or find_mark(workspace, table, amount), None
    except InvalidInputError as error:
        # The mark matters only if the column turns out to be numeric.
        mark, doubt = "point", error
    number = number_sql(amount.text, mark)
    cells, truths, numbers, whole, codes, currencies, odd = workspace.row(f"""
        SELECT count(*), count_if(lower(cell) IN ('true', 'false')), count(number),
            bool_and(number % 1 = 0 AND abs(number) < 1e15),
            count_if(regexp_matches(cell, '{_CODE}')),
            count(DISTINCT nullif(regexp_extract(cell, '{_CURRENCY}'), '')),
            min((line, cell)) FILTER (number IS NULL)
        FROM (SELECT line, {cell} AS cell, {number} AS number FROM {table.name}
            WHERE {item.text} IS NOT NULL AND {is_filled(column)}
                AND NOT regexp_full_match({cell}, '{_FAILED}'))
    """)
    if cells and truths == cells:
        return f"try_cast({cell} AS BOOLEAN)", []
    if 2 * numbers <= cells or codes or currencies > 1:
        return column.exact, []
    if odd:
        line, text = odd
        return column.exact, [
            f'"{column.label}" was kept as text, which filters cannot compare as numbers: '
            f'line {line} has "{text[:40]}".'
        ]
    if doubt:
        raise doubt
    return f"try_cast({number} AS {'BIGINT' if whole else 'DOUBLE'})", []
