"""Checks one table from its bytes to its report."""

from dataclasses import dataclass

import duckdb

from app.errors import InvalidInputError, TooLargeError
from app.files.catalogue import Catalogue, item_fields
from app.files.checking import CheckedRows, check_rows
from app.files.columns import list_columns, match_columns
from app.files.feedback import Feedback, Scale, check_event_types, feedback_fields
from app.files.findings import counted, describe_findings
from app.files.formats.detection import read_table
from app.files.report import Problem, TableReport
from app.files.unpacking import Source
from app.files.workspace import MAX_ROW_BYTES, Workspace

SHOWN_PROBLEMS = 20


@dataclass(frozen=True)
class Part:
    """A whole file, or one member of a zip."""

    member: str | None
    checked: CheckedRows
    accepted: Feedback | Catalogue
    report: TableReport


def check_part(workspace: Workspace, source: Source, scale: Scale | None) -> Part:
    # DuckDB's own messages name paths on the server, so none of them is passed on.
    try:
        return _check(workspace, source, scale)
    except duckdb.OutOfMemoryException as error:
        raise TooLargeError(
            "The file cannot be checked in the memory and disk space at hand. "
            "Split it, or remove the columns that are not needed."
        ) from error
    except (duckdb.InvalidInputException, duckdb.DataError, duckdb.NotSupportedError) as error:
        raise InvalidInputError(
            f"The file is damaged, or one of its rows passes {MAX_ROW_BYTES // 2**20} MiB. "
            "Export it again, as CSV, JSON, Parquet or xlsx."
        ) from error
    except InvalidInputError as error:
        if source.member:
            raise InvalidInputError(f"{source.member}: {error}") from error
        raise


def _check(workspace: Workspace, source: Source, scale: Scale | None) -> Part:
    options = source.options
    table = read_table(workspace, source)
    if not workspace.rows(f"SELECT 1 FROM {table.name} LIMIT 1"):
        raise InvalidInputError("The file has no rows of data.")
    columns = match_columns(workspace, table, options)
    if options.kind == "items":
        fields = item_fields(workspace, table, columns, options)
    else:
        fields = feedback_fields(workspace, table, columns, options, scale)
    checked = check_rows(workspace, table, columns["item"], fields)

    rows, rejected = checked.count()
    first = workspace.rows(f"{checked.rejects} LIMIT {SHOWN_PROBLEMS}") if rejected else []
    problems = [Problem(line=line, cause=cause, file=source.member) for line, cause, _ in first]
    labels = {field: column.label for field, column in columns.items()}
    if 2 * rejected > rows:
        causes = "; ".join(f"line {problem.line}: {problem.cause}" for problem in problems[:3])
        reading = ", ".join(f'{field}_column="{label[:60]}"' for field, label in labels.items())
        raise InvalidInputError(
            f"Nothing was stored, since {rejected:,} of {counted(rows, 'row')} would be rejected "
            f"({causes}). Correct the rows, or the columns, which were read as {reading}."
        )

    findings = list(table.notes)
    if not table.has_header:
        findings.append("There is no header, so the columns were read by position.")
    unread = [column for column in table.columns if column not in columns.values()]
    if options.kind == "items" or table.has_header:
        # A catalogue's named columns are properties; a header's nameless ones are its margins.
        unread = [column for column in unread if bool(column.name) != (options.kind == "items")]
    if unread:
        findings.append(f"These columns were ignored: {list_columns(unread)}.")

    accepted: Feedback | Catalogue
    if options.kind == "items":
        accepted = Catalogue(checked)
    else:
        if options.kind == "events":
            check_event_types(checked)
        accepted = Feedback(checked, events=options.kind == "events")
        findings += describe_findings(accepted.summarise())
    report = TableReport(
        kind=options.kind,
        rows=rows,
        accepted=rows - rejected,
        rejected=rejected,
        problems=problems,
        columns=labels,
        findings=findings,
    )
    return Part(source.member, checked, accepted, report)
