"""Reads CSV, TSV, MovieLens's `::` and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice

import duckdb

from app.errors import InvalidInputError
from app.files.formats.grid import (
    SAMPLE_ROWS,
    Layout,
    Row,
    find_layout,
    grid_table,
    read_csv_sql,
    store_rows,
    trimmed_cells_sql,
)
from app.files.formats.text import Text
from app.files.names import count_known_fields
from app.files.options import ImportOptions
from app.files.table import Table
from app.files.workspace import MAX_ROW_BYTES, Workspace

_DELIMITERS = ["::", "\t", ";", ",", "|", " "]
_SPELLED = {"tab": "\t", r"\t": "\t", "space": " "}
# Such files are often written with no quoting, as in: 7<tab>"Weird Al" Yankovic
_OFTEN_UNQUOTED = ("\t", "|")
_SAMPLE_CHARACTERS = 2**18
# The csv module takes a delimiter of one character, so this one stands in for longer ones.
_UNIT_SEPARATOR = "\x1f"

csv.field_size_limit(MAX_ROW_BYTES)


def read_delimited(workspace: Workspace, text: Text, options: ImportOptions) -> Table:
    head = text.head[:_SAMPLE_CHARACTERS]
    hint = re.match(r'"?sep=(.)"?\W*?\n', head, re.IGNORECASE)
    stated = options.delimiter or (hint and hint[1])
    delimiter = _SPELLED.get(stated, stated) if stated else _find_delimiter(head)
    if re.search(r'["\r\n]', delimiter):
        raise InvalidInputError("delimiter: a quote or a line end cannot separate cells.")

    layout = find_layout(_sample(head, delimiter)[bool(hint) :], options)
    if hint and not layout.header_line:
        layout = Layout(layout.names, header_line=1)
    name = _store_if_regular(workspace, text, layout, delimiter)
    if name is None:
        with text.path.open(encoding="utf-8", newline="\n") as file:
            # A line past the limit is refused further on, and is never held whole.
            lines = iter(partial(file.readline, 2 * MAX_ROW_BYTES), "")
            name = store_rows(workspace, _split(lines, delimiter), layout, delimiter)
    return grid_table(name, layout, delimiter, text.notes)


def _find_delimiter(head: str) -> str:
    """Prefer the delimiter that gives a known header, then the most rows of one width."""

    def merit(delimiter: str) -> tuple[bool, int, bool, int]:
        rows = [row.cells for row in _sample(head, delimiter) if row.width > 1]
        widths = Counter(map(len, rows))
        width, alike = widths.most_common(1)[0] if widths else (0, 0)
        named = any(len(cells) == width and count_known_fields(cells) > 1 for cells in rows)
        # Spaces also occur in any title, so they need the rows to agree, and they lose a tie.
        unspaced = delimiter != " "
        return named and (unspaced or 2 * alike > len(rows) > 1), alike, unspaced, width

    return max([d for d in _DELIMITERS if d in head], key=merit, default=",")


def _sample(head: str, delimiter: str) -> list[Row]:
    rows = (row for row in _split(io.StringIO(head), delimiter) if row.width)
    return list(islice(rows, SAMPLE_ROWS))


def _store_if_regular(
    workspace: Workspace, text: Text, layout: Layout, delimiter: str
) -> str | None:
    """The fast way, for a file with one whole row on each line. Return None for any other."""
    if delimiter == " " or layout.header_line > 1:
        return None
    source = read_csv_sql(text.path, layout.cells, delimiter, '"' * _has_quoting(delimiter))
    trimmed = trimmed_cells_sql(layout, text.padding - {delimiter})
    try:
        cells = workspace.store(f"SELECT {trimmed} FROM {source}")
    except (duckdb.InvalidInputException, duckdb.BinderException):
        return None
    if workspace.row(f"SELECT count(*) FROM {cells}") != (text.lines,):
        workspace.sweep()
        return None
    return workspace.view(f"""
        SELECT rowid + 1 AS line, NULL::VARCHAR AS fault, NULL::VARCHAR AS text, * FROM {cells}
        WHERE line > {layout.header_line} AND coalesce({", ".join(layout.cells)}) IS NOT NULL
    """)


def _has_quoting(delimiter: str) -> bool:
    return len(delimiter) == 1


def _split(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Give each row with its line, which DuckDB cannot once rows are ragged or span lines."""
    source = iter(lines)
    pending: list[str] = []
    line = 1
    while True:
        taken: list[str] = []
        unread = iter(pending)
        feed = _feed(chain(unread, source), taken, delimiter)
        try:
            for cells in csv.reader(
                feed,
                delimiter=delimiter if _has_quoting(delimiter) else _UNIT_SEPARATOR,
                quoting=csv.QUOTE_MINIMAL if _has_quoting(delimiter) else csv.QUOTE_NONE,
                skipinitialspace=True,
                strict=True,
            ):
                if len(taken) > 1 and _joins_whole_rows(taken, cells, delimiter):
                    raise csv.Error
                yield Row(line, cells)
                line += len(taken)
                taken.clear()
        except csv.Error:
            # One stray quote must not swallow the rows after it: start again on the next line.
            yield _misquoted(line, taken[0].rstrip("\n"), delimiter)
            pending = [*taken[1:], *unread]
            line += 1
        else:
            return


def _feed(lines: Iterable[str], taken: list[str], delimiter: str) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        if delimiter == " ":
            yield line.strip().removeprefix("# ").replace("\t", " ") + "\n"
        else:
            yield line if _has_quoting(delimiter) else line.replace(delimiter, _UNIT_SEPARATOR)


def _joins_whole_rows(lines: list[str], cells: list[str], delimiter: str) -> bool:
    """Whether two stray quotes pair up. A real cell of several lines leaves them short."""
    narrowest = min(lines[0].count(delimiter), lines[-1].count(delimiter)) + 1
    return delimiter in _OFTEN_UNQUOTED and narrowest >= len(cells) > 1


def _misquoted(line: int, text: str, delimiter: str) -> Row:
    if delimiter in _OFTEN_UNQUOTED:
        return Row(line, text.split(delimiter))
    return Row(line, [text], "a quote is out of place or never closed")
