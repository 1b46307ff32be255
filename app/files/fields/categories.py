"""An item's categories, from a list in any usual spelling."""

from app import limits
from app.files.fields.field import Field, complaint
from app.files.table import Column, Table
from app.files.workspace import Workspace

# What MovieLens lists for a film that has none.
_NO_CATEGORY = "(no genres listed)"
# The name in a Python dict, with its quotes.
_NAME_ENTRY = r"""'name':\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# An element of a PostgreSQL array, in which an apostrophe is no quote.
_ELEMENT = r'\s*"((?:[^"\\]|\\.)*)"|([^,"]+)'


def categories_field(workspace: Workspace, table: Table, column: Column) -> Field:
    cell = column.text if column.json else column.exact
    separator = _find_separator(workspace, table, column)
    names = f"coalesce({_printed_list_sql('cell')}, string_split(cell, '{separator}'))"
    read = f"""CASE WHEN (prefix(cell, '[') OR prefix(cell, '{{')) AND json_valid(cell)
            THEN [name FOR name IN {_json_names_sql("cell")} IF name != '']
        ELSE [trim(name) FOR name IN {names} IF trim(name) NOT IN ('', '{_NO_CATEGORY}')] END"""
    most, longest = limits.CATEGORIES_PER_ITEM, limits.ID_LENGTH
    checks = [
        (
            rf"""len(categories) = 0 AND regexp_matches({cell}, $$^\[?\s*\{{\s*["'].*:$$)""",
            complaint("list of categories", column, 'holds objects with no "name"'),
        ),
        (f"len(categories) > {most}", f"'the item has more than {most} categories'"),
        (
            f"list_bool_or([length(n) > {longest} OR contains(n, chr(0)) FOR n IN categories])",
            f"'a category is longer than {longest} characters or holds a NUL character'",
        ),
    ]
    return Field("categories", f"list_transform([{cell}], lambda cell: {read})[1]", checks)


def _find_separator(workspace: Workspace, table: Table, column: Column) -> str:
    """Where any cell uses a surer separator, a comma is part of a name, as in "Toys, Games"."""
    for mark in "|;":
        if workspace.rows(f"FROM {table.name} WHERE contains({column.text}, '{mark}') LIMIT 1"):
            return mark
    return ","


def _json_names_sql(cell: str) -> str:
    """Of an array of names, of objects or of arrays of names, or of one object."""
    array = f"if(prefix({cell}, '['), {cell}, '[' || {cell} || ']')"
    return f"""CASE json_type({array}, '$[0]')
        WHEN 'OBJECT' THEN json_extract_string({array}, '$[*].name')
        WHEN 'ARRAY' THEN json_extract_string({array}, '$[*][*]')
        ELSE json_extract_string({array}, '$[*]') END"""


def _printed_list_sql(cell: str) -> str:
    """Of a list as Python or PostgreSQL prints it, which DuckDB's cast reads. Otherwise NULL."""
    entries = f"array_to_string(regexp_extract_all({cell}, $${_NAME_ENTRY}$$, 1), ',')"
    quoted = rf"""regexp_replace({cell}[2:-2], $${_ELEMENT}$$, '"\1\2"', 'g')"""
    return rf"""CASE WHEN regexp_matches({cell}, $$^\[?\{{'\w+':$$)
            THEN try_cast(concat('[', {entries}, ']') AS VARCHAR[])
        WHEN prefix({cell}, '[[') THEN flatten(try_cast({cell} AS VARCHAR[][]))
        WHEN regexp_matches({cell}, $$^\[\s*['"]$$) THEN try_cast({cell} AS VARCHAR[])
        WHEN regexp_full_match({cell}, '\{{.*\}}|\[[^\]]*\]') THEN
            [name FOR name IN try_cast('[' || {quoted} || ']' AS VARCHAR[]) IF name != 'NULL']
        END"""
