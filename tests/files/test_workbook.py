from datetime import date, datetime

import pytest

from app.errors import InvalidInputError

TABLE = [
    ["User ID", "Item ID", "Rating", "Date"],
    [7, "007", 4.5, datetime(2024, 1, 1, 0, 0, 1)],
    [8.0, "1e3", 1.234, date(2024, 1, 1)],
]
ROWS = [("7", "007", 4.5, 1704067201_000000), ("8", "1e3", 1.234, 1704067200_000000)]


def test_cells_keep_their_meaning(read, workbook):
    assert read(workbook(Sheet1=TABLE)).rows == ROWS


def test_a_table_may_sit_anywhere_and_rejects_carry_the_row_number(read, workbook):
    rows = [[], [], ["Ratings, 2024"], [], *TABLE, [], [9, "tea", "high"]]
    imported = read(workbook(Sheet1=[[None, *row] for row in rows]))
    assert imported.rows == ROWS
    assert imported.problems == [(9, 'the rating "high" is not a number')]


def test_the_sheet_with_the_table_is_found(read, workbook):
    imported = read(workbook(Notes=[["Read me first"]], Empty=[], Data=TABLE))
    assert imported.rows == ROWS
    assert '"Data"' in imported.findings


def test_two_likely_sheets_are_settled_by_the_option(read, workbook):
    content = workbook(January=TABLE[:2], February=TABLE)
    with pytest.raises(InvalidInputError, match="sheet=, among: January, February"):
        read(content)
    assert read(content, sheet="february").rows == ROWS


def test_an_id_that_the_sheet_has_rounded_is_flagged(read, workbook):
    content = workbook(Sheet1=[*TABLE, [9, 1234567890123456789.0, 1]])
    assert "rounded" in read(content).findings


def test_a_damaged_workbook_is_refused(read, workbook):
    with pytest.raises(InvalidInputError, match="damaged"):
        read(workbook(Sheet1=TABLE)[:-200])
    with pytest.raises(InvalidInputError, match="password"):
        read(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))


def test_three_decimals_are_kept_in_an_id_and_are_never_thousands(read, workbook):
    rows = [["user", "item", "rating"], ["a", 101.125, 1.234], ["b", 1, "4,5"]]
    assert read(workbook(Sheet1=rows)).rows[0] == ("a", "101.125", 1.234, None)
