"""A value read from a cell, with the checks that it must pass."""

from dataclasses import dataclass, field

from app.errors import InvalidInputError
from app.files.table import Column, Table
from app.files.workspace import Workspace, literal

# What databases, R and spreadsheets write into an empty cell.
_BLANKS = "'null', '\\n', 'na', 'n/a', '#n/a', 'none', 'nat', '-'"


@dataclass(frozen=True)
class Field:
    """SQL over a table's row. A check may refer to the value by the field's `name`."""

    name: str
    value: str
    checks: list[tuple[str, str]]  # the condition that rejects a row, and the cause
    notes: list[str] = field(default_factory=list)  # what was assumed, or looks wrong


def complaint(name: str, column: Column, fault: str) -> str:
    """SQL for a cause that quotes the cell, as in: the rating "five" is not a number."""
    cell = f"replace(left({column.text}, 40), chr(0), '')"
    return f"""concat('the {name} "', {cell}, '" ', {literal(fault)})"""


def is_filled(column: Column) -> str:
    return f"lower({column.text}) NOT IN ({_BLANKS})"


def settle(
    workspace: Workspace,
    table: Table,
    column: Column,
    *,
    suspects: str,
    readings: dict[str, str],
    option: str,
) -> str:
    """Choose between ways of writing a column, from the cells that fit only one of them.

    `suspects` and each of the `readings` are SQL over `cell`; a reading is NULL where the cell
    does not fit it. Where the choice changes a value and nothing shows it, the file is refused.
    """
    (first, one), (second, other) = readings.items()
    only_first, only_second, doubt = workspace.row(f"""
        SELECT count(one) FILTER (other IS NULL), count(other) FILTER (one IS NULL),
            min((line, cell)) FILTER (one != other)
        FROM (SELECT line, cell, {one} AS one, {other} AS other
            FROM (SELECT min(line) AS line, {column.text} AS cell FROM {table.name} GROUP BY cell)
            WHERE {suspects})
    """)
    if doubt and bool(only_first) == bool(only_second):
        line, cell = doubt
        raise InvalidInputError(
            f'Line {line}: "{cell[:40]}" in "{column.label}" can be read in two ways. '
            f"Say which with {option}={first} or {option}={second}."
        )
    return first if only_first >= only_second else second
