"""Numbers, with either decimal mark and any usual grouping of thousands."""

from dataclasses import replace

from app import limits
from app.files.fields.field import Field, complaint, is_filled, settle
from app.files.options import ImportOptions
from app.files.table import Column, Table
from app.files.workspace import Workspace, literal

_MARKS = {"point": (".", ","), "comma": (",", ".")}
_SPACES = " \u00a0\u202f'’"


def number_field(
    workspace: Workspace,
    table: Table,
    column: Column,
    name: str,
    options: ImportOptions,
    default: float | None = None,
) -> Field:
    """Read a finite number. An empty cell gives `default`, or without one is rejected."""
    amount = as_amount(column)
    number = number_sql(amount.text, options.decimal or find_mark(workspace, table, amount))
    if default is None:
        checks = [(f"{column.text} IS NULL", f"'the {name} is missing'")]
    else:
        checks = []
        number = f"CASE WHEN {is_filled(column)} THEN {number} ELSE {default} END"
    checks += [
        (f'"{name}" IS NULL OR isnan("{name}")', complaint(name, column, "is not a number")),
        (
            f'abs("{name}") > {limits.MAGNITUDE}',
            complaint(name, column, f"is past the limit of {limits.MAGNITUDE:g}"),
        ),
    ]
    return Field(name, number, checks)


def as_amount(column: Column) -> Column:
    """Add a 0 to a sheet's number such as 1.234, so that it cannot be read as thousands."""
    if not column.has_fractions:
        return column
    cell = column.text
    return replace(
        column, text=rf"if(regexp_full_match({cell}, '-?\d+\.\d{{3}}'), {cell} || '0', {cell})"
    )


def number_sql(cell: str, decimal: str) -> str:
    mark, group = _MARKS[decimal]
    digits = rf"\d*|[1-9]\d{{0,2}}(\d?[{group}{_SPACES}]\d{{2,3}})*[{group}{_SPACES}]\d{{3}}"
    pattern = literal(rf"\s*[-+−]?({digits})([{mark}]\d*)?([eE][-+]?\d+)?\s*")
    narrow = f"translate({cell}, '０１２３４５６７８９．－', '0123456789.-')"
    plain = f"translate(narrow, {literal(f'−{mark}{group}{_SPACES}')}, '-.')"
    read = f"if(regexp_full_match(narrow, {pattern}), try_cast({plain} AS DOUBLE), NULL)"
    # Written out twice, `narrow` would be computed ahead, even for the rows that need none of this.
    spelled = f"list_transform([{narrow}], lambda narrow: {read})[1]"
    if decimal == "comma":
        return spelled
    # The cast alone is much faster, but would take 1_0 for 10.
    return f"coalesce(try_cast(if(contains({cell}, '_'), NULL, {cell}) AS DOUBLE), {spelled})"


def find_mark(workspace: Workspace, table: Table, column: Column) -> str:
    with_comma = f"SELECT 1 FROM {table.name} WHERE contains({column.text}, ',') LIMIT 1"
    if not table.writes_decimal_commas and not workspace.rows(with_comma):
        return "point"
    readings = {decimal: number_sql("cell", decimal) for decimal in _MARKS}
    suspects = "regexp_matches(cell, '[.,]')"
    return settle(workspace, table, column, suspects=suspects, readings=readings, option="decimal")
