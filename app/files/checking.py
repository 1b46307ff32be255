"""Accepts or rejects every row of a table."""

from collections.abc import Iterator
from dataclasses import dataclass

from app.files.escaping import TOTAL
from app.files.fields.field import Field
from app.files.table import Column, Table
from app.files.workspace import Workspace, literal


@dataclass(frozen=True)
class CheckedRows:
    """The workspace's table `name`: each row's fields, and for a reject its `cause` and `text`.

    Only `line` gives the file's order: DuckDB may plan a check as a join, which reorders rows.
    """

    workspace: Workspace
    name: str

    @property
    def accepted(self) -> str:
        return f"(SELECT line AS position, * FROM {self.name} WHERE cause IS NULL)"

    @property
    def rejects(self) -> str:
        return f"SELECT line, cause, text FROM {self.name} WHERE cause IS NOT NULL ORDER BY line"

    def stream_rejects(self) -> Iterator[tuple[int, str, str]]:
        return self.workspace.stream(self.rejects)

    def count(self) -> tuple[int, int]:
        """The number of rows, and how many of them are rejects."""
        rows, rejected = self.workspace.row(f"SELECT count(*), count(cause) FROM {self.name}")
        return rows, rejected


def check_rows(workspace: Workspace, table: Table, fields: list[Field]) -> CheckedRows:
    checks = [("fault IS NOT NULL", "fault"), *_furniture_checks(workspace, table)]
    checks += [check for field in fields for check in field.checks]
    cases = " ".join(f"WHEN {condition} THEN {cause}" for condition, cause in checks)
    values = ", ".join(f'{field.value} AS "{field.name}"' for field in fields)
    names = ", ".join(f'"{field.name}"' for field in fields)
    query = f"""
        SELECT line, {names}, cause, CASE WHEN cause IS NOT NULL THEN {table.row_text} END AS text
        FROM (SELECT *, CASE {cases} END AS cause FROM (SELECT *, {values} FROM {table.name}))
    """
    return CheckedRows(workspace, workspace.store(query, lasting=True))


def starts_with_total(columns: list[Column]) -> str:
    """SQL for whether a row's first filled cell is a label such as Total."""
    return f"regexp_full_match(coalesce({', '.join(c.text for c in columns)}), '{TOTAL}')"


def _furniture_checks(workspace: Workspace, table: Table) -> list[tuple[str, str]]:
    """Find the rows of a sheet or a text table that are not data, yet may pass for it."""
    named = [column for column in table.columns if column.name and not column.json]
    if not named:
        return []
    # Files that were joined end to end repeat their header.
    header = " AND ".join(f"{column.text} = {literal(column.name)}" for column in named)
    (last,) = workspace.row(f"SELECT max(line) FROM {table.name}")
    has_gap = " OR ".join(f"{column.text} IS NULL" for column in named)
    totals = f"line = {last} AND ({has_gap}) AND {starts_with_total(named)}"
    return [(header, "'the row repeats the header'"), (totals, "'the row holds totals'")]
