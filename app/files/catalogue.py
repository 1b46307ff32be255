"""Items: their fields and their batches."""

import json
import math
from typing import Any, cast

from app import limits
from app.data.batches import ItemChange
from app.files.batching import Batching
from app.files.checking import CheckedRows
from app.files.fields.categories import categories_field
from app.files.fields.field import Field, complaint, is_filled
from app.files.fields.ids import id_field, text_checks
from app.files.fields.properties import properties_field
from app.files.findings import counted
from app.files.options import ImportOptions
from app.files.table import Column, Table
from app.files.workspace import Workspace

_YES = "'true', 't', 'yes', 'y', '1', '1.0', 'in stock', 'in_stock', 'instock'"
_NO = "'false', 'f', 'no', 'n', '0', '0.0', 'out of stock', 'out_of_stock', 'outofstock'"


def item_fields(
    workspace: Workspace, table: Table, columns: dict[str, Column], options: ImportOptions
) -> list[Field]:
    fields = [id_field(workspace, table, columns["item"], "item")]
    if title := columns.get("title"):
        fields.append(Field("title", title.exact, text_checks("title", limits.TITLE_LENGTH)))
    if categories := columns.get("categories"):
        fields.append(categories_field(workspace, table, categories))
    if available := columns.get("available"):
        fields.append(_available_field(available))
    if extras := [c for c in table.columns if c.name and c not in columns.values()]:
        fields.append(properties_field(workspace, table, columns["item"], extras, options))
    return fields


def _available_field(column: Column) -> Field:
    word = f"lower({column.text})"
    value = f"CASE WHEN {word} IN ({_YES}) THEN true WHEN {word} IN ({_NO}) THEN false END"
    cause = complaint("availability", column, "is neither true nor false")
    return Field("available", value, [(f"available IS NULL AND {is_filled(column)}", cause)])


class Catalogue:
    """Accepted items, in the order of their first rows."""

    def __init__(self, rows: CheckedRows) -> None:
        self._workspace = rows.workspace
        query = f"""
            SELECT item, to_json(change)::VARCHAR AS json
            FROM (SELECT * EXCLUDE (position, line, cause, text) FROM {rows.accepted}
                ORDER BY min(position) OVER (PARTITION BY item), position) AS change
        """
        self._changes = rows.workspace.store(query, lasting=True)
        self._batching = Batching(rows.workspace, self._changes, "item")

    def findings(self) -> list[str]:
        (repeats,) = self._workspace.row(
            f"SELECT count(*) - count(DISTINCT item) FROM {self._changes}"
        )
        if not repeats:
            return []
        return [f"Repeated items: {counted(repeats, 'row')}. Later rows overwrite earlier ones."]

    def batch(self, start: int, stop: int) -> list[ItemChange]:
        wanted = self._batching.condition(start, stop)
        (rows,) = self._workspace.columns(f"SELECT json FROM {self._changes} WHERE {wanted}")
        array = f"[{','.join(rows)}]"
        return list(map(_as_change, json.loads(array, parse_float=_finite, parse_constant=_finite)))


def _as_change(row: dict[str, Any]) -> ItemChange:
    """Leave out the nulls, so that an empty cell changes nothing."""
    own, extra = row.get("properties") or ({}, {})
    row["properties"] = _without_nulls(own) | _without_nulls(extra) or None
    return cast(ItemChange, _without_nulls(row))


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _finite(text: str) -> float | None:
    """JSON has no NaN, but pandas writes one for a gap."""
    number = float(text)
    return number if math.isfinite(number) else None
