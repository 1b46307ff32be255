"""What text tables and sheets share: finding the header, and storing rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from app.errors import InvalidInputError
from app.files.findings import counted
from app.files.formats.text import PADDING
from app.files.names import count_known_fields, normalise
from app.files.options import ImportOptions
from app.files.table import Column, Table
from app.files.workspace import MAX_COLUMNS, MAX_ROW_BYTES, Workspace, literal

SAMPLE_ROWS = 100
_REPORT_EVERY = 200_000


class Row(NamedTuple):
    line: int
    cells: list[str]
    fault: str = ""

    @property
    def width(self) -> int:
        """The number of cells up to the last one that is filled."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1].strip()), 0)


@dataclass(frozen=True)
class Layout:
    names: list[str]  # one for each column; all empty where there is no header
    header_line: int = 0
    title_rows: int = 0

    @property
    def cells(self) -> list[str]:
        return [f"cell{index}" for index in range(len(self.names))]


def find_layout(sample: list[Row], options: ImportOptions) -> Layout:
    rows = [row for row in sample if row.width]
    if not rows:
        return Layout([""])
    header = None if options.header is False else _find_header(rows, options)
    body = [row for row in rows if not header or row.line > header.line] or rows
    usual = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    if header:
        names = [name.strip() for name in header.cells]
        # A delimiter at the end of the header alone makes no column.
        layout = Layout(names[: max(header.width, usual)], header.line, rows.index(header))
    else:
        layout = Layout([""] * usual)
    if len(layout.names) > MAX_COLUMNS:
        raise InvalidInputError(
            f"The table has over {MAX_COLUMNS:,} columns. Send one row per rating, event or item."
        )
    return layout


def _find_header(rows: list[Row], options: ImportOptions) -> Row | None:
    stated = {
        normalise(name)
        for option, name in options
        if option.endswith("_column") and name and not name.isdecimal()
    }

    def known_names(row: Row) -> int:
        return count_known_fields(row.cells) + len(stated & set(map(normalise, row.cells)))

    usual_width = Counter(row.width for row in rows[::-1]).most_common(1)[0][0]
    start = next(index for index, row in enumerate(rows) if row.width >= min(usual_width, 2))
    # Of two like rows the first is the header, and a row with a number in it is no header.
    wordy = [row for row in rows if not any(_is_number(cell) for cell in row.cells[:2])]
    # Below a full row of names come data, whose words may be known names by chance. A row with
    # one known name may still be a caption just above the header.
    last = len(rows)
    for index, row in enumerate(rows):
        known = known_names(row) if row in wordy and row.width >= usual_width else 0
        if known >= 2 or (known and usual_width > 2):
            last = index + (known < 2)
            break
    best = max((row for row in rows[: last + 1] if row in wordy), key=known_names, default=None)
    if best and known_names(best) >= 2:
        return best
    first, *rest = rows[start:]
    if options.header or (first in wordy and (known_names(first) or _heads_numbers(first, rest))):
        return first
    return None


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d[\d.,:/ TZ+-]*", cell.strip()))


def _heads_numbers(first: Row, rest: list[Row]) -> bool:
    """Whether `first` has only words, one of them above a column of numbers."""
    columns = zip(*(row.cells for row in rest if len(row.cells) == len(first.cells)), strict=True)
    return not any(map(_is_number, first.cells)) and any(
        2 * sum(map(_is_number, column)) > len(column) for column in columns
    )


def store_rows(workspace: Workspace, rows: Iterable[Row], layout: Layout, delimiter: str) -> str:
    """Store the rows below the header, each fitted to its width, and return the table's name."""
    path = workspace.new_file()
    width = len(layout.names)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for row in rows:
            line, cells, fault = row
            if line % _REPORT_EVERY == 0:
                workspace.advance()
            if line <= layout.header_line or not "".join(cells).strip():
                continue
            if not fault and (len(cells) < width or (len(cells) > width and row.width > width)):
                fault = f"the row has {counted(len(cells), 'cell')}, not {width}"
            if fault:
                writer.writerow([line, fault, delimiter.join(cells), *[""] * width])
            else:
                writer.writerow([line, "", "", *cells[:width]])
    source = read_csv_sql(path, ["line", "fault", "text", *layout.cells], ",")
    trimmed = trimmed_cells_sql(layout, set(PADDING))
    return workspace.store(f"SELECT line::BIGINT AS line, fault, text, {trimmed} FROM {source}")


def read_csv_sql(path: object, names: list[str], delimiter: str, quote: str = '"') -> str:
    columns = ", ".join(f"'{name}': 'VARCHAR'" for name in names)
    # Left to itself, DuckDB would take the line end from a line break inside a cell.
    return rf"""read_csv({literal(path)}, columns={{{columns}}}, delim={literal(delimiter)},
        quote={literal(quote)}, escape={literal(quote)}, new_line='\n', header=false,
        auto_detect=false, strict_mode=true, hive_partitioning=false,
        max_line_size={MAX_ROW_BYTES})"""


def trimmed_cells_sql(layout: Layout, padding: set[str]) -> str:
    def trimmed(cell: str) -> str:
        # Few cells are padded, and finding them is much faster than trimming all.
        ends = (f"{end}({cell}, '{blank}')" for blank in padding for end in ("prefix", "suffix"))
        return f"if({' OR '.join(ends)}, nullif(trim({cell}, '{PADDING}'), ''), {cell}) AS {cell}"

    return ", ".join(map(trimmed, layout.cells) if padding else layout.cells)


def grid_table(name: str, layout: Layout, delimiter: str, notes: list[str]) -> Table:
    columns = [
        Column(label, index + 1, layout.cells[index]) for index, label in enumerate(layout.names)
    ]
    if layout.title_rows:
        notes = [*notes, f"Skipped {counted(layout.title_rows, 'row')} above the header."]
    cells = ", ".join(f"coalesce({cell}, '')" for cell in layout.cells)
    row_text = f"coalesce(text, concat_ws({literal(delimiter)}, {cells}))"
    return Table(name, columns, row_text, notes, writes_decimal_commas=delimiter == ";")
