"""The one shape that every format is read into."""

from dataclasses import dataclass, field

from app.files.escaping import unguard_sql


@dataclass(frozen=True)
class Column:
    name: str  # empty where the file gives none
    number: int  # from 1
    text: str  # SQL for the cell as text, NULL where it is empty
    json: str | None = None  # SQL for the cell as JSON, in formats whose values have types
    has_fractions: bool = False  # whether a sheet holds numbers here that are not whole

    @property
    def exact(self) -> str:
        """SQL for the text that the cell stands for, where every character counts."""
        return f"({self.json} ->> '$')" if self.json else unguard_sql(self.text)

    @property
    def label(self) -> str:
        return self.name or f"column {self.number}"


@dataclass(frozen=True)
class Table:
    """A file's rows that are not empty, in order, in the workspace's table `name`.

    Beside what its columns read, that table has each row's `line`, and a `fault` that says why
    the row could not be taken apart.
    """

    name: str
    columns: list[Column]
    row_text: str  # SQL for the whole row, to show with a reject
    notes: list[str] = field(default_factory=list)  # what the reader skipped or assumed
    writes_decimal_commas: bool = False  # whether the format is usual where 1.234 means 1234

    @property
    def has_header(self) -> bool:
        return any(column.name for column in self.columns)
