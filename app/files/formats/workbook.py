"""Reads one sheet of an xlsx, xls or ods workbook."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from app.errors import InvalidInputError
from app.files.formats.grid import SAMPLE_ROWS, Row, find_layout, grid_table, store_rows
from app.files.names import count_known_fields, names_kind
from app.files.options import ImportOptions
from app.files.table import Table
from app.files.workspace import Workspace

# A larger number has lost digits. It keeps its exponent, so that a rounded id is noticed.
_EXACT_BELOW = 2**53


def read_workbook(workspace: Workspace, path: Path, options: ImportOptions) -> Table:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _choose_sheet(workbook, options)
            several = len(workbook.sheet_names) > 1
    except CalamineError as error:
        raise InvalidInputError(
            "The workbook is damaged, has a password, or has a stray cell very far from its "
            "table. Save the table again, as xlsx or CSV."
        ) from error
    layout = find_layout(_sample(sheet), options)
    fractional: set[int] = set()
    name = store_rows(workspace, _rows(sheet, fractional), layout, ",")
    table = grid_table(name, layout, ",", [f'Read only the sheet "{sheet.name}".'] * several)
    columns = [replace(c, has_fractions=c.number in fractional) for c in table.columns]
    return replace(table, columns=columns)


def _choose_sheet(workbook: CalamineWorkbook, options: ImportOptions) -> CalamineSheet:
    if options.sheet:
        names = [name for name in workbook.sheet_names if name.lower() == options.sheet.lower()]
    else:
        visible = SheetVisibleEnum.Visible
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == visible]
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    filled = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    candidates = (
        [sheet for sheet in filled if names_kind(sheet.name, options.kind)]
        or [s for s in filled if any(count_known_fields(row.cells) > 1 for row in _sample(s))]
        or filled
    )
    if len(candidates) != 1:
        raise InvalidInputError(
            f"Cannot tell which sheet holds the {options.kind}. "
            f"Choose with sheet=, among: {', '.join(workbook.sheet_names)}."
        )
    return candidates[0]


def _sample(sheet: CalamineSheet) -> list[Row]:
    return list(islice((row for row in _rows(sheet, set()) if row.width), SAMPLE_ROWS))


def _rows(sheet: CalamineSheet, fractional: set[int]) -> Iterator[Row]:
    """Give the rows as text, noting in `fractional` each column with a number that is not whole."""
    if sheet.height:
        for line, cells in enumerate(sheet.iter_rows(), start=1):
            for number, cell in enumerate(cells, start=1):
                if isinstance(cell, float) and not cell.is_integer():
                    fractional.add(number)
            yield Row(line, [_as_text(cell) for cell in cells])


def _as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell).replace("\r\n", "\n").replace("\r", "\n")
    # A sheet keeps the id 7 as 7.0.
    if cell.is_integer() and abs(cell) < _EXACT_BELOW:
        return str(int(cell))
    return str(cell)
