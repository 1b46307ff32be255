"""Checks one table from its bytes to its report."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import duckdb

from app.data.batches import Kind
from app.errors import InvalidInputError, TooLargeError
from app.files.catalogue import Catalogue, item_fields
from app.files.checking import CheckedRows, check_rows
from app.files.columns import list_columns, match_columns
from app.files.feedback import Feedback, Scale, feedback_fields
from app.files.findings import counted
from app.files.formats.detection import read_table
from app.files.names import has_field, names_kind
from app.files.report import Problem, TableReport
from app.files.table import Column, Table
from app.files.unpacking import Source
from app.files.workspace import MAX_ROW_BYTES, Workspace

SHOWN_PROBLEMS = 20


@dataclass(frozen=True)
class Part:
    """A whole file, or one member of a zip. One with no rows has only its report."""

    member: str | None
    report: TableReport
    checked: CheckedRows | None = None
    accepted: Feedback | Catalogue | None = None
    refusal: str | None = None  # why the file cannot be imported


def check_part(workspace: Workspace, source: Source, scale: Scale | None) -> Part:
    with _explaining_failure(source.member):
        table = read_table(workspace, source)
        if source.is_companion:
            _require_catalogue(table, source.member or "")
        if workspace.rows(f"SELECT 1 FROM {table.name} LIMIT 1"):
            return _check_table(workspace, source, table, scale)
        # A lone line of text is a wrong file, not an empty table, unless it names the columns.
        columns = match_columns(workspace, table, source.options) if table.has_header else {}
    report = TableReport(
        kind=source.options.kind,
        rows=0,
        accepted=0,
        rejected=0,
        problems=[],
        columns=_labels(columns),
        findings=["The file has no rows of data."],
    )
    return Part(source.member, report)


def _require_catalogue(table: Table, member: str) -> None:
    """A file such as order_items.csv would put customers' details into items' properties."""
    names = [column.name for column in table.columns]
    if has_field(names, "user"):
        raise InvalidInputError("It has a column of users.")
    if table.has_header:
        describes_items = has_field(names, "title") or has_field(names, "categories")
    else:
        describes_items = len(names) > 1 and names_kind(member, "items", prefixed=False)
    if not describes_items:
        raise InvalidInputError("It names no column of titles or categories.")


def _naming(member: str | None, message: str) -> str:
    return f"{member}: {message}" if member else message


@contextmanager
def _explaining_failure(member: str | None) -> Iterator[None]:
    # DuckDB's own messages name paths on the server, so none of them is passed on.
    prefix = _naming(member, "")
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise TooLargeError(
            f"{prefix}The file cannot be checked in the memory and disk space at hand. "
            "Split it, or remove the columns that are not needed."
        ) from error
    except (duckdb.InvalidInputException, duckdb.DataError, duckdb.NotSupportedError) as error:
        raise InvalidInputError(
            f"{prefix}The file is damaged, or one of its rows passes "
            f"{MAX_ROW_BYTES // 2**20} MiB. Export it again, as CSV, JSON, Parquet or xlsx."
        ) from error
    except InvalidInputError as error:
        raise InvalidInputError(f"{prefix}{error}") from error


def _check_table(workspace: Workspace, source: Source, table: Table, scale: Scale | None) -> Part:
    options, kind = source.options, source.options.kind
    columns = match_columns(workspace, table, options)
    if kind == "items":
        fields = item_fields(workspace, table, columns, options)
    else:
        fields = feedback_fields(workspace, table, columns, options, scale)
    checked = check_rows(workspace, table, fields)
    workspace.sweep()

    rows, rejected = checked.count()
    first = workspace.rows(f"{checked.rejects} LIMIT {SHOWN_PROBLEMS}") if rejected else []
    problems = [Problem(line=line, cause=cause, file=source.member) for line, cause, _ in first]
    refusal = None
    if 2 * rejected > rows:
        causes = "; ".join(f"line {problem.line}: {problem.cause}" for problem in problems[:3])
        reading = ", ".join(f'{f}_column="{label[:60]}"' for f, label in _labels(columns).items())
        refusal = _naming(
            source.member,
            f"Nothing was stored, since {rejected:,} of {counted(rows, 'row')} would be rejected "
            f"({causes}). Correct the rows, or the columns, which were read as {reading}.",
        )

    accepted = Catalogue(checked) if kind == "items" else Feedback(checked, events=kind == "events")
    report = TableReport(
        kind=kind,
        rows=rows,
        accepted=rows - rejected,
        rejected=rejected,
        problems=problems,
        columns=_labels(columns),
        findings=[
            *table.notes,
            *_describe_columns(table, columns, kind),
            *(note for field in fields for note in field.notes),
            *accepted.findings(),
        ],
    )
    return Part(source.member, report, checked, accepted, refusal)


def _labels(columns: dict[str, Column]) -> dict[str, str]:
    return {field: column.label for field, column in columns.items()}


def _describe_columns(table: Table, columns: dict[str, Column], kind: Kind) -> Iterator[str]:
    unread = [column for column in table.columns if column not in columns.values()]
    if table.has_header:
        # A header's nameless columns are its margins, and a catalogue's others are properties.
        unread = [column for column in unread if column.name and kind != "items"]
    else:
        yield "There is no header, so the columns were read by position."
    if unread:
        yield f"These columns were ignored: {list_columns(unread)}."
