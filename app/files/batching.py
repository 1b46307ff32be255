"""Cutting a sorted table into batches that keep the rows of one pair, or of one item, together.

Rows that overwrite each other are then settled before they are stored, so importing a file again
changes nothing, not even for a moment.
"""

from functools import cache

from app.files.workspace import Workspace

_FEW_ROWS = 64


class Batching:
    def __init__(self, workspace: Workspace, table: str, group: str) -> None:
        self._workspace, self._table, self._group = workspace, table, group
        self._edge = cache(self._find_edge)

    def condition(self, start: int, stop: int) -> str:
        """The rows from `start` to `stop`, each moved on to the end of the group that it cuts."""
        size = stop - start
        return f"rowid >= {self._edge(start, size)} AND rowid < {self._edge(stop, size)}"

    def _find_edge(self, row: int, size: int) -> int:
        # Looking at a few rows is far quicker, and nearly always enough.
        for reach in (min(_FEW_ROWS, size), size):
            groups = self._workspace.rows(f"""
                SELECT {self._group} FROM {self._table}
                WHERE rowid >= {row - 1} AND rowid < {row + reach} ORDER BY rowid
            """)
            rest_of_group = groups.count(groups[0]) - 1 if groups and row else 0
            if rest_of_group < reach:
                break
        return row + rest_of_group
