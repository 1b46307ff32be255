"""Decides which column holds which field: by option, else by name, else by position."""

import re

from app.data.batches import Kind
from app.errors import InvalidInputError
from app.files.names import name_groups, normalise
from app.files.options import NO_COLUMN, ImportOptions
from app.files.table import Column, Table
from app.files.workspace import Workspace

_REQUIRED: dict[Kind, list[str]] = {
    "ratings": ["user", "item", "rating"],
    "events": ["user", "item"],
    "items": ["item"],
}
_OPTIONAL: dict[Kind, list[str]] = {
    "ratings": ["timestamp"],
    "events": ["timestamp", "type", "value", "id"],
    "items": ["title", "categories", "available"],
}
_LISTED_COLUMNS = 20
_LOOKS_LIKE = {"timestamp": r"\d{8,}(\.\d+)?|.*\d[-/.: ]\w+[-/.: ]\d.*", "type": r"\D+"}


def match_columns(workspace: Workspace, table: Table, options: ImportOptions) -> dict[str, Column]:
    fields = _REQUIRED[options.kind] + _OPTIONAL[options.kind]
    stated = {field: name for field in fields if (name := getattr(options, f"{field}_column"))}
    matched = {
        field: _stated(table, field, name) for field, name in stated.items() if name != NO_COLUMN
    }
    positions = {} if table.has_header else _by_position(workspace, table, options.kind)
    for field in fields:
        if field in stated:
            continue
        free = [column for column in table.columns if column not in matched.values()]
        column = positions.get(field) or _by_name(free, field, options.kind)
        if column and column in free:
            matched[field] = column

    if missing := [field for field in _REQUIRED[options.kind] if field not in matched]:
        cure = "Name it with " + " and ".join(f"{field}_column=" for field in missing)
        if missing == ["rating"]:
            cure += ", or use kind=events for rows that have no rating"
        raise InvalidInputError(
            f"Found no {' or '.join(missing)} column among {list_columns(table.columns)}. {cure}."
        )
    return {field: matched[field] for field in fields if field in matched}


def list_columns(columns: list[Column]) -> str:
    labels = ", ".join(f'"{column.label[:60]}"' for column in columns[:_LISTED_COLUMNS])
    return labels + (" and more" if len(columns) > _LISTED_COLUMNS else "")


def _stated(table: Table, field: str, name: str) -> Column:
    candidates = (
        [column for column in table.columns if column.name == name]
        or [column for column in table.columns if str(column.number) == name]
        or [column for column in table.columns if normalise(column.label) == normalise(name)]
    )
    if not candidates:
        raise InvalidInputError(
            f'{field}_column: there is no column "{name}" among {list_columns(table.columns)}.'
        )
    return _only(candidates, field)


def _by_name(columns: list[Column], field: str, kind: Kind) -> Column | None:
    groups = name_groups(field)
    if kind == "items" and field == "item":
        # In a catalogue, `id` is the item, and an `artist_id` beside it is a property.
        groups = [["item", "itemid"], ["id"], *groups]
    for group in groups:
        if candidates := [column for column in columns if normalise(column.name) in group]:
            return _only(candidates, field)
    return None


def _only(candidates: list[Column], field: str) -> Column:
    if len(candidates) > 1:
        raise InvalidInputError(
            f"Each of the columns {list_columns(candidates)} could be the {field}. "
            f"Choose one with {field}_column=, by name or by number."
        )
    return candidates[0]


def _by_position(workspace: Workspace, table: Table, kind: Kind) -> dict[str, Column]:
    fields = _REQUIRED[kind] + _OPTIONAL[kind]
    if kind == "items":
        # Wider catalogues, such as MovieLens's u.item, agree on nothing after the title.
        fields = fields[: 3 if len(table.columns) == 3 else 2]
    elif kind == "events":
        fields = _REQUIRED[kind]
    matched = dict(zip(fields, table.columns, strict=False))
    if kind == "events":
        # Event logs have no usual order. A plain number may be a rating, so it is left alone.
        for column in table.columns[len(fields) :]:
            cells = workspace.rows(f"FROM (SELECT {column.text} FROM {table.name} LIMIT 100)")
            filled = [cell for (cell,) in cells if cell]
            for field, pattern in _LOOKS_LIKE.items():
                if 2 * sum(bool(re.fullmatch(pattern, cell)) for cell in filled) > len(filled):
                    matched.setdefault(field, column)
    return matched
