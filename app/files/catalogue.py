"""Items: their fields and their batches."""

import json
import math

from app import limits
from app.data.batches import ItemChange
from app.files.checking import CheckedRows
from app.files.fields.field import Field, complaint, is_filled
from app.files.fields.ids import id_field, text_checks
from app.files.fields.properties import properties_field
from app.files.options import ImportOptions
from app.files.table import Column, Table
from app.files.workspace import Workspace

_YES = "'true', 't', 'yes', 'y', '1', '1.0', 'in stock', 'in_stock', 'instock'"
_NO = "'false', 'f', 'no', 'n', '0', '0.0', 'out of stock', 'out_of_stock', 'outofstock'"
# What MovieLens lists for a film that has none.
_NO_CATEGORY = "(no genres listed)"


def item_fields(
    workspace: Workspace, table: Table, columns: dict[str, Column], options: ImportOptions
) -> list[Field]:
    fields = [id_field(workspace, table, columns["item"], "item")]
    if title := columns.get("title"):
        fields.append(Field("title", title.text, text_checks("title", limits.TITLE_LENGTH)))
    if categories := columns.get("categories"):
        fields.append(_categories_field(categories))
    if available := columns.get("available"):
        fields.append(_available_field(available))
    if extras := [c for c in table.columns if c.name and c not in columns.values()]:
        fields.append(properties_field(workspace, table, extras, options))
    return fields


def _categories_field(column: Column) -> Field:
    cell = column.text
    names = rf"""CASE WHEN prefix({cell}, '[') AND json_valid({cell})
            THEN json_extract_string({cell}, '$[*]')
        WHEN regexp_full_match({cell}, $$\['.*'\]$$) THEN string_split({cell}[3:-3], $$', '$$)
        WHEN contains({cell}, '|') THEN string_split({cell}, '|')
        ELSE string_split_regex({cell}, '[;,]') END"""
    value = f"[trim(name) FOR name IN {names} IF trim(name) NOT IN ('', '{_NO_CATEGORY}')]"
    most, longest = limits.CATEGORIES_PER_ITEM, limits.ID_LENGTH
    checks = [
        (f"len(categories) > {most}", f"'the item has more than {most} categories'"),
        (
            f"list_bool_or([length(n) > {longest} OR contains(n, chr(0)) FOR n IN categories])",
            f"'a category is longer than {longest} characters or holds a NUL character'",
        ),
    ]
    return Field("categories", value, checks)


def _available_field(column: Column) -> Field:
    word = f"lower({column.text})"
    value = f"CASE WHEN {word} IN ({_YES}) THEN true WHEN {word} IN ({_NO}) THEN false END"
    cause = complaint("availability", column, "is neither true nor false")
    return Field("available", value, [(f"available IS NULL AND {is_filled(column)}", cause)])


class Catalogue:
    """Accepted items, in the file's order."""

    def __init__(self, rows: CheckedRows) -> None:
        self._workspace = rows.workspace
        # Merging into an empty object drops the nulls, so an empty cell changes nothing.
        self._changes = rows.workspace.store(f"""
            SELECT json_merge_patch('{{}}', to_json(change))::VARCHAR
            FROM (SELECT * EXCLUDE (position, line, cause, text) FROM {rows.accepted}) AS change
        """)

    def batch(self, start: int, stop: int) -> list[ItemChange]:
        (changes,) = self._workspace.columns(
            f"FROM {self._changes} WHERE rowid >= {start} AND rowid < {stop}"
        )
        array = f"[{','.join(changes)}]"
        batch: list[ItemChange] = json.loads(array, parse_float=_finite, parse_constant=_finite)
        return batch


def _finite(text: str) -> float | None:
    """JSON has no NaN, but pandas writes one for a gap."""
    number = float(text)
    return number if math.isfinite(number) else None
