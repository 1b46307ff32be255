"""Ids, numbers and times."""

import pytest

from app.errors import InvalidInputError

MIDNIGHT = 1706659200_000000  # 31 January 2024
AFTERNOON = MIDNIGHT + (15 * 60 + 4) * 60_000000


@pytest.fixture
def read_column(read):
    def read_column(name, cells, delimiter="\t", **options):
        rows = [{"user": "ann", "item": "tea", "rating": "1", name: cell} for cell in cells]
        lines = [rows[0].keys(), *(row.values() for row in rows)]
        imported = read("\n".join(map(delimiter.join, lines)), **options)
        assert imported.problems == []
        return [row[["user", "item", "rating", "timestamp"].index(name)] for row in imported.rows]

    return read_column


def test_ids_lose_their_point_only_where_all_have_one(read_column):
    assert read_column("user", ["7.0", "12.0"]) == ["7", "12"]
    assert read_column("user", ["7.0", "7.1", "7"]) == ["7.0", "7.1", "7"]


@pytest.mark.parametrize("cell", ["9.78031E+12", "5,001", "5\u00a0001"])
def test_ids_that_a_spreadsheet_reformatted_are_flagged(read, cell):
    assert f'Line 2: the id "{cell}"' in read(f"user;sku;rating\nann;{cell};4\n").findings


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["4.5", "-2", "+1", "1e-3", ".5", "−3"], [4.5, -2, 1, 0.001, 0.5, -3]),
        (["4,5", "1.234", "1 234,5"], [4.5, 1234, 1234.5]),
        (["4.5", "1,234", "1'234.5"], [4.5, 1234, 1234.5]),
        (["1.234"], [1.234]),
        (["４．５", "－３"], [4.5, -3]),
    ],
)
def test_a_column_shows_its_decimal_mark(read_column, cells, numbers):
    assert read_column("rating", cells) == numbers


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_an_ambiguous_number_is_settled_by_its_option(read_column, cell, point, comma):
    with pytest.raises(InvalidInputError, match=f'Line 2: "{cell}".*decimal=point or decimal=co'):
        read_column("rating", [cell], ";")
    assert read_column("rating", [cell], ";", decimal="point") == [point]
    assert read_column("rating", [cell], ";", decimal="comma") == [comma]


@pytest.mark.parametrize(
    ("instant", "cells"),
    [
        (MIDNIGHT, ["1706659200", "1706659200.0", "1706659200000", "1706659200000000"]),
        (MIDNIGHT, ["1706659200000000000"]),
        (MIDNIGHT, ["2024-01-31", "2024-01-31T08:00:00+08:00", "2024-01-31 00:00:00 UTC"]),
        (MIDNIGHT, ["2024/01/31", "31 Jan 2024", "January 31st, 2024", "31-Jan-24"]),
        (MIDNIGHT, ["31/01/2024", "31.1.2024", "31-01-24"]),
        (MIDNIGHT, ["1/31/2024", "01 31, 2024", "1/31/24 12:00 AM"]),
        (MIDNIGHT, ["20240131"]),
        (AFTERNOON, ["2024-01-31T15:04Z", "2024-01-31 15:04", "2024-01-31 16:04:00 +0100"]),
        (AFTERNOON, ["1/31/2024 3:04 PM", "Wed, 31 Jan 2024 15:04:00 GMT"]),
        (AFTERNOON, ["Wed Jan 31 15:04:00 +0000 2024", "Wed Jan 31 15:04:00 2024"]),
        (None, ["", "NULL", "\\N", "NaT"]),
    ],
)
def test_spellings_of_one_instant(read_column, instant, cells):
    assert read_column("timestamp", cells) == [instant] * len(cells)


def test_a_zero_does_not_turn_compact_dates_into_seconds(read):
    assert read("user,item,rating,date\na,x,1,20240131\nb,x,1,0\n").rows[0][3] == MIDNIGHT


def test_one_plain_date_settles_the_order_of_the_rest(read_column):
    assert read_column("timestamp", ["01/02/2024", "31/01/2024"])[0] == MIDNIGHT + 86400_000000
    assert read_column("timestamp", ["02/01/2024", "01/31/2024"])[0] == MIDNIGHT + 86400_000000


@pytest.mark.parametrize(
    ("cell", "option", "value"),
    [
        ("01/02/2024", "date_order", "dmy"),
        ("02/01/2024 00:00", "date_order", "mdy"),
        ("45323", "timestamp_format", "excel"),
        ("2024|032", "timestamp_format", "%Y|%j"),
    ],
)
def test_a_doubtful_time_is_settled_by_the_option_that_is_named(read_column, cell, option, value):
    with pytest.raises(InvalidInputError, match=f"{option}="):
        read_column("timestamp", [cell])
    assert read_column("timestamp", [cell], **{option: value}) == [MIDNIGHT + 86400_000000]


@pytest.mark.parametrize("row", ["user,item,rating,date", "Total,,8,", "Total,2,8,"])
def test_a_row_that_is_not_data_leaves_ids_whole(read, row):
    imported = read(f"user,item,rating,date\n7.0,1.0,4,\n8.0,2.0,4,\n{row}\n")
    assert [row[:2] for row in imported.rows] == [("7", "1"), ("8", "2")]


@pytest.mark.parametrize("odd", ["99991231", "-1"])
@pytest.mark.parametrize(("cell", "instant"), [("20240131", MIDNIGHT), ("202401311504", AFTERNOON)])
def test_an_odd_value_among_compact_dates_is_rejected(read, odd, cell, instant):
    imported = read(f"user,item,rating,date\na,x,1,{cell}\nb,x,1,{odd}\n")
    assert [row[3] for row in imported.rows] == [instant]
    assert [line for line, _ in imported.problems] == [3]


@pytest.mark.parametrize("milliseconds", [202_499_887_766, 978_300_760_000])
def test_twelve_digits_that_spell_no_date_are_milliseconds(read_column, milliseconds):
    assert read_column("timestamp", [str(milliseconds)]) == [milliseconds * 1000]
