"""Results as tables or as JSON. Users' text is never read as markup or as terminal codes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import typer


def print_json(answer: object) -> None:
    typer.echo(json.dumps(answer, indent=2))


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(_cell(line))


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    columns = list(dict.fromkeys(name for row in rows for name in row))
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(_cell(row.get(name)) for name in columns))
    # Wide enough that no figure is ever cut short.
    Console(markup=False, emoji=False, highlight=False, width=1_000).print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    text = "" if value is None else str(value)
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
