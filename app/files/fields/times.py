"""Times, as Unix microseconds."""

from dataclasses import replace

import duckdb

from app import limits
from app.errors import InvalidInputError
from app.files.fields.field import Field, complaint, is_filled, settle
from app.files.fields.numbers import number_sql
from app.files.options import ImportOptions
from app.files.table import Column, Table
from app.files.workspace import Workspace, literal

_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.]+(Z|[+-][\d:]+)?)?"
# Of an upper-case cell. Zone names such as BST and IST mean several things, so they do not match.
_SPELLED = (
    r"^(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? )?(.+?)"
    r"(?:(?:T|,? +| AT )(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)[ \x{a0}\x{202f}]?([AP]M)?"
    r" ?(?:Z|UTC|GMT)?([+-]\d\d(?::?\d\d)?)?(?: \(.*\))?)?$"
)
# As C, Java and Twitter write it, with the year after the time: Wed Jan 31 15:04:00 +0000 2024.
_YEAR_LAST = r"^(\w{3} \w{3}) +(\d\d?) (\d\d:.+) (\d{4})$"
_PARTS = "['date', 'hour', 'rest', 'half', 'offset']"
_NAMED_MONTHS = ["%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
_ORDERS = {"dmy": ["%d %m %y", "%d %m %Y"], "mdy": ["%m %d %y", "%m %d %Y"], "ymd": ["%y %m %d"]}

_EXCEL_DAY_OF_1970 = 25_569
_MINUTES = "%Y%m%d%H%M"
# The span of each form that is written as a plain number.
_NUMBER_FORMS = {
    # Day numbers of 1954 to 2119. As Unix times they would all fall on 1 January 1970.
    "excel": (20_000, 80_000),
    "%Y%m%d": (1900e4, 2200e4),
    _MINUTES: (1900e8, 2200e8),
    "%Y%m%d%H%M%S": (1900e10, 2200e10),
}


def time_field(workspace: Workspace, table: Table, column: Column, options: ImportOptions) -> Field:
    cell = column.text
    numbers = f"""(SELECT {cell} AS cell, try_cast(replace(cell, ',', '.') AS DOUBLE) AS number
        FROM {table.name})"""
    low, high, has_words = workspace.row(f"""
        SELECT min(nullif(number, 0)), max(number),
            bool_or(number IS NULL AND cell IS NOT NULL)
        FROM {numbers}
    """)
    form = options.timestamp_format or _find_number_format(workspace, numbers, column, low, high)
    if form == "excel":
        days = f"try_cast(replace({cell}, ',', '.') AS DOUBLE) - {_EXCEL_DAY_OF_1970}"
        value = f"try_cast(round(({days}) * 86400) * 1e6 AS BIGINT)"
    elif form == "unix":
        value = _unix_sql(cell, options.decimal or "point")
    else:
        value = _pattern_sql(workspace, cell, form)
    if has_words and not options.timestamp_format:
        order = options.date_order or _find_order(workspace, table, column)
        value = f"""CASE WHEN regexp_full_match({cell}, '{_ISO}')
            THEN epoch_us(try_cast({cell} AS TIMESTAMPTZ))
            ELSE coalesce({value}, {_spelled_sql(cell, order)}) END"""

    earliest, latest = limits.EARLIEST_TIME, limits.LATEST_TIME
    unread = "is not a known form of date; timestamp_format= can describe it"
    checks = [
        (f'"timestamp" IS NULL AND {is_filled(column)}', complaint("timestamp", column, unread)),
        (
            f'"timestamp" NOT BETWEEN {earliest.timestamp()}e6 AND {latest.timestamp()}e6',
            complaint("timestamp", column, f"is not between {earliest.year} and {latest.year}"),
        ),
    ]
    return Field("timestamp", value, checks)


def _find_number_format(
    workspace: Workspace, numbers: str, column: Column, low: float | None, high: float | None
) -> str:
    """Only a column can show that 20240131 is a date, and not a second in August 1970.

    Half of its numbers are enough, since exports hold stand-ins such as -1 and 99991231.
    """
    for form, (start, end) in _NUMBER_FORMS.items():
        if low is None or high is None or high < start or low > end:
            continue
        fits = f"number BETWEEN {start} AND {end}"
        if form == _MINUTES:
            # Unix milliseconds of 1976 have this size too, but few of them spell a date.
            fits += f" AND try_strptime(cell, '{form}') IS NOT NULL"
        fitting, total, example = workspace.row(f"""
            SELECT count(*) FILTER ({fits}), count(*), min(number) FILTER ({fits})
            FROM {numbers} WHERE number != 0
        """)
        if not fitting or 2 * fitting < total:
            continue
        if form == "excel":
            raise InvalidInputError(
                f'Times such as {example:g} in "{column.label}" look like a spreadsheet\'s day '
                "numbers. Say what they are with timestamp_format=excel or timestamp_format=unix."
            )
        return form
    return "unix"


def _unix_sql(cell: str, decimal: str) -> str:
    """A number's size gives its unit, since the accepted years span less than a factor of 1,000."""
    least = limits.UNIX_MILLISECONDS_FROM
    scaled = f"""try_cast(number * CASE WHEN abs(number) < {least} THEN 1e6
        WHEN abs(number) < {least}e3 THEN 1e3 WHEN abs(number) < {least}e6 THEN 1
        ELSE 1e-3 END AS BIGINT)"""
    return f"list_transform([{number_sql(cell, decimal)}], lambda number: {scaled})[1]"


def _pattern_sql(workspace: Workspace, cell: str, pattern: str) -> str:
    try:
        workspace.rows(f"SELECT try_strptime('2000', {literal(pattern)})")
    except duckdb.Error as error:
        raise InvalidInputError(
            f'timestamp_format: "{pattern}" is not a strptime pattern such as %d/%m/%Y %H:%M.'
        ) from error
    return f"epoch_us(try_strptime({cell}, {literal(pattern)}))"


def _spelled_sql(cell: str, order: str) -> str:
    """Rewrite a time such as `Jan 5th, 2024 3:04 PM` as ISO 8601, and read that."""
    words = r"trim(regexp_replace(part.date, '(\d)(?:ST|ND|RD|TH)\b|[^0-9A-Z]+', '\1 ', 'g'))"
    date = f"replace(replace({words}, '  ', ' '), 'SEPT ', 'SEP ')"
    day = rf"""CASE WHEN regexp_matches(part.date, '^\d{{4}}')
        THEN try_strptime({date}, ['%Y %m %d', '%Y %b %d'])
        ELSE try_strptime({date}, {_ORDERS[order] + _NAMED_MONTHS}) END"""
    hour = """CASE WHEN part.half = '' THEN part.hour
        ELSE (try_cast(part.hour AS INTEGER) % 12 + if(part.half = 'PM', 12, 0))::VARCHAR END"""
    clock = f"if(part.hour = '', '', ' ' || {hour} || replace(part.rest, ',', '.') || part.offset)"
    ordered = rf"regexp_replace(upper(trim({cell})), '{_YEAR_LAST}', '\1 \2 \4 \3')"
    return f"""list_transform([regexp_extract({ordered}, '{_SPELLED}', {_PARTS})],
        lambda part: epoch_us(try_cast(strftime({day}, '%Y-%m-%d') || {clock} AS TIMESTAMPTZ)))[1]
    """


def _find_order(workspace: Workspace, table: Table, column: Column) -> str:
    readings = {order: _spelled_sql("cell", order) for order in ("dmy", "mdy")}
    # Far fewer days than instants are distinct, so the time of day is cut off first.
    days = replace(column, text=rf"regexp_extract({column.text}, '^\D*\d\d?\D+\d\d?\D+\d+')")
    return settle(
        workspace, table, days, suspects="cell != ''", readings=readings, option="date_order"
    )
