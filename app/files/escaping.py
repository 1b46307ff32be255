"""Marks a CSV cell as text, so that neither a spreadsheet nor an import changes it."""

import json
import re

# The label of a row of totals, which an import leaves out.
TOTAL = "(?i:(?:grand |sub)?totals?|sum):?"

_FORMULA = r"[=+\-@]"
# A spreadsheet that splits on semicolons or tabs overlooks our quotes, and starts a cell here.
_INNER_FORMULA = rf'[;\t\r\n](?=[\s"]*{_FORMULA})'

# Cells that get an apostrophe: a formula, an id like 7.0, that label, and a database's word for an
# empty cell. Those that already have apostrophes get one more, so that removing one always gives
# the original.
_MISREAD = rf"'*(?:{_FORMULA}|[0-9]+\.0+$|{TOTAL}$|NULL$|\\N$)"
# Cells that become an apostrophe and a JSON string, since an import trims cells and unifies
# line ends; and cells that only look like one of those.
_TIDIED = r"""\A\Z|\A\s|\s\Z|\r|\A'\""""

_needs_apostrophe = re.compile(_MISREAD, re.ASCII).match
_needs_json = re.compile(f"{_TIDIED}|{_INNER_FORMULA}").search


def guard(cell: str) -> str:
    if _needs_json(cell):
        return "'" + guard_json(json.dumps(cell, ensure_ascii=False))
    return "'" + cell if _needs_apostrophe(cell) else cell


def guard_json(text: str) -> str:
    """JSON already escapes tabs and line ends, which leaves the semicolon."""
    return re.sub(_INNER_FORMULA, r"\\u003b", text) if ";" in text else text


def guard_message(text: str) -> str:
    """For text that people read and no import does, so apostrophes can go inside it."""
    return guard(_with_inner_apostrophes(text))


def spellings_of(text: str) -> set[str]:
    """The ways in which a guarded message may spell a part of it."""
    marked = _with_inner_apostrophes(text)
    return {text, marked, json.dumps(marked, ensure_ascii=False)[1:-1]}


def _with_inner_apostrophes(text: str) -> str:
    return re.sub(_INNER_FORMULA, r"\g<0>'", text)


def unguard_sql(cell: str) -> str:
    """The SQL that undoes `guard`, and also the ="007" with which other programs mark text."""
    return rf"""CASE WHEN {cell} = 'NULL' OR {cell} = '\N' THEN NULL
        WHEN NOT prefix({cell}, '''') AND NOT prefix({cell}, '=') THEN {cell}
        WHEN prefix({cell}, '''"') AND json_valid({cell}[2:]) THEN {cell}[2:] ->> '$'
        ELSE nullif(regexp_replace({cell}, $re$^'({_MISREAD})|^="([^"]*)"$$re$, '\1\2'), '') END"""
