"""Accepts or rejects every row of a table."""

from dataclasses import dataclass

from app.files.fields.field import Field
from app.files.table import Column, Table
from app.files.workspace import Workspace, literal


@dataclass(frozen=True)
class CheckedRows:
    """The workspace's table `name`: each row's fields, and for a reject its `cause` and `text`.

    A row's `rowid` there is its position in the file.
    """

    workspace: Workspace
    name: str

    @property
    def accepted(self) -> str:
        return f"(SELECT rowid AS position, * FROM {self.name} WHERE cause IS NULL)"

    @property
    def rejects(self) -> str:
        return f"SELECT line, cause, text FROM {self.name} WHERE cause IS NOT NULL ORDER BY line"

    def count(self) -> tuple[int, int]:
        """The number of rows, and how many of them are rejects."""
        rows, rejected = self.workspace.row(f"SELECT count(*), count(cause) FROM {self.name}")
        return rows, rejected


def check_rows(
    workspace: Workspace, table: Table, item: Column, fields: list[Field]
) -> CheckedRows:
    checks = [("fault IS NOT NULL", "fault")]
    if item.name and not item.json:
        # Files that were joined end to end repeat their header, which may pass every other check.
        same = (f"{c.text} = {literal(c.name)}" for c in table.columns if c.name)
        checks.append((" AND ".join(same), "'the row repeats the header'"))
    checks += [check for field in fields for check in field.checks]
    cases = " ".join(f"WHEN {condition} THEN {cause}" for condition, cause in checks)
    values = ", ".join(f'{field.value} AS "{field.name}"' for field in fields)
    names = ", ".join(f'"{field.name}"' for field in fields)
    name = workspace.store(f"""
        SELECT line, {names}, cause, CASE WHEN cause IS NOT NULL THEN {table.row_text} END AS text
        FROM (SELECT *, CASE {cases} END AS cause FROM (SELECT *, {values} FROM {table.name}))
    """)
    return CheckedRows(workspace, name)
