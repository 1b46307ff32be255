"""Cutting a sorted table into batches that keep the rows of one pair, or of one item, together.

Rows that overwrite each other are then settled before they are stored, so importing a file again
changes nothing, not even for a moment.
"""

from app.files.workspace import Workspace


def batch_condition(workspace: Workspace, table: str, group: str, start: int, stop: int) -> str:
    """The rows from `start` to `stop`, each moved on to the end of the group that it would cut."""

    def edge(row: int) -> int:
        (rest_of_group,) = workspace.row(f"""
            SELECT count(*) FROM {table} WHERE rowid >= {row} AND rowid < {row + stop - start}
                AND ({group}) = (SELECT ({group}) FROM {table} WHERE rowid = {row - 1})
        """)
        return row + rest_of_group

    return f"rowid >= {edge(start)} AND rowid < {edge(stop)}"
