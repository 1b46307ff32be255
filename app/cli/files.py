"""`penchant import`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.output import print_lines, print_table
from app.cli.remote import AsJson, connect, follow, progress_bars


def _option(meaning: str) -> Any:
    return typer.Option(help=meaning, show_default=False)


Column = Annotated[str | None, typer.Option(metavar="NAME", help="A name, or a number from 1.")]


def import_file(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    kind: Annotated[str, _option("ratings, events or items.")] = "ratings",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, but store nothing.")] = False,
    user_column: Column = None,
    item_column: Column = None,
    rating_column: Column = None,
    timestamp_column: Column = None,
    type_column: Column = None,
    value_column: Column = None,
    id_column: Column = None,
    title_column: Column = None,
    categories_column: Column = None,
    available_column: Column = None,
    event_type: Annotated[str | None, _option("The type of events that name none.")] = None,
    date_order: Annotated[str | None, _option("dmy, mdy or ymd.")] = None,
    timestamp_format: Annotated[str | None, _option("unix, excel or a strptime pattern.")] = None,
    decimal: Annotated[str | None, _option("point or comma.")] = None,
    delimiter: Annotated[str | None, _option("What separates cells; also tab or space.")] = None,
    header: Annotated[bool | None, _option("Whether a row names the columns.")] = None,
    encoding: Annotated[str | None, _option("The text's encoding, such as cp1251.")] = None,
    sheet: Annotated[str | None, _option("The workbook's sheet to read.")] = None,
    member: Annotated[str | None, _option("The one file to read from a zip.")] = None,
    as_json: AsJson = False,
) -> None:
    """Import a file of ratings, events or items. What is not given is worked out from the file."""
    options = {name: v for name, v in context.params.items() if name not in ("file", "as_json")}
    with connect() as client:
        with progress_bars() as bars, bars.open(file, "rb", description="Uploading") as upload:
            job = client.import_file(upload, **options)
        report = follow(client, job, "Importing", as_json)
    if report is not None:
        print_table([{name: report[name] for name in ("kind", "rows", "accepted", "rejected")}])
        print_lines(
            f"{field} was read from {column}" for field, column in report["columns"].items()
        )
        print_lines(f"Line {problem['line']}: {problem['cause']}" for problem in report["problems"])
        if report["rejected"]:
            print_lines([f"All rejected rows: GET /jobs/{job['id']}/rejects"])
        print_lines(report["findings"])
        if dry_run:
            print_lines(["Nothing was stored."])
