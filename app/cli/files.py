"""`penchant import` and `penchant export`"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.output import print_lines, print_table
from app.cli.remote import AsJson, connect, follow
from app.cli.transfers import counted, save, uploading
from app.limits import UPLOAD_BYTES, WAIT_SECONDS

_FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}
_NOT_SENT = ("file", "from_db", "query", "as_json")


def _option(meaning: str) -> Any:
    return typer.Option(help=meaning, show_default=False)


Column = Annotated[str | None, typer.Option(metavar="NAME", help="A name, or a number from 1.")]


def import_file(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(exists=True, dir_okay=False)] = None,
    from_db: Annotated[
        str | None, typer.Option(metavar="URL", help="Read from this database instead of a file.")
    ] = None,
    query: Annotated[str | None, typer.Option(metavar="SQL", help="What to read from it.")] = None,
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
    """Import ratings, events or items. What is not given is worked out from the rows."""
    options = {name: v for name, v in context.params.items() if name not in _NOT_SENT}
    with connect() as client:
        with _source(file, from_db, query) as upload:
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


@contextmanager
def _source(file: Path | None, from_db: str | None, query: str | None) -> Iterator[Iterable[bytes]]:
    if file and not (from_db or query):
        if file.stat().st_size > UPLOAD_BYTES:
            raise typer.BadParameter(
                f"{file} is over {UPLOAD_BYTES // 2**30} GiB. Send it in parts"
            )
        with uploading(file) as upload:
            yield upload
    elif from_db and query and not file:
        from app.db.foreign import query_as_json_lines

        pages = query_as_json_lines(from_db, query)
        # The query runs first, so that a slow or wrong one keeps no request waiting.
        yield counted(chain([next(pages)], pages), "Reading")
    else:
        raise typer.BadParameter("Give either a FILE, or both --from-db and --query")


def export(
    file: Annotated[
        Path, typer.Argument(dir_okay=False, help="The file to write; - is standard output.")
    ] = Path("-"),
    kind: Annotated[str, _option("ratings (the default), events, items or topn.")] = "ratings",
    format: Annotated[str | None, _option("csv, jsonl or parquet; else by the name.")] = None,
    model: Annotated[str | None, _option("For topn: the model that makes the lists.")] = None,
    n: Annotated[int | None, typer.Option("-n", "--n", help="For topn: their length.")] = None,
    active_since: Annotated[str | None, _option("For topn: only users active since.")] = None,
    as_json: AsJson = False,
) -> None:
    """Export all ratings, events or items, or everyone's top N."""
    format = format or _FORMATS.get(file.suffix.lower(), "csv")
    with connect() as client:
        chunks = client.export(
            kind, format, model=model, n=n, active_since=active_since, wait=WAIT_SECONDS
        )
        save(chunks, file, as_json)
