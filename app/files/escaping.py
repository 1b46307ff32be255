"""Keeps a CSV cell that starts like a formula from running in a spreadsheet."""

import re

# Apostrophes before the sign are guarded too, so that removing one always gives the original.
_FORMULA_START = r"'*[=+\-@\t\r]"


def guard(cell: str) -> str:
    return f"'{cell}" if re.match(_FORMULA_START, cell) else cell


def unguard_sql(cell: str) -> str:
    """The SQL that undoes `guard` on the expression `cell`."""
    return rf"regexp_replace({cell}, $$^'({_FORMULA_START})$$, '\1')"
