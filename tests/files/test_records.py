"""JSON, JSON Lines and Parquet."""

import json

import duckdb
import pytest

from app.errors import InvalidInputError

RECORDS = [
    {"userId": 7.0, "movieId": "007", "rating": 4.5},
    {"userId": 9223372036854775807, "movieId": "7.0", "rating": "3"},
]
ROWS = [("7", "007", 4.5, None), ("9223372036854775807", "7.0", 3, None)]
FIRST, SECOND = map(json.dumps, RECORDS)
COLUMNS = {key: [record[key] for record in RECORDS] for key in RECORDS[0]}

SAVED = {
    "array": json.dumps(RECORDS),
    "indented": json.dumps(RECORDS, indent=2),
    "envelope": json.dumps({"count": 2, "data": RECORDS}, indent=2),
    "envelope with a row on each line": f'{{"data": [\n{FIRST},\n{SECOND}\n]}}\n',
    "envelope with a row on its first line": f'{{"data": [{FIRST},\n{SECOND}]}}',
    "envelope with an id": json.dumps({"id": 1, "name": "May", "ratings": RECORDS}),
    "lines": f"{FIRST}\n{SECOND}\n",
    "lines from Windows": f"{FIRST}\r\n\r\n{SECOND}".encode("utf-16"),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "BOM": json.dumps(RECORDS).encode("utf-8-sig"),
    "columns": json.dumps(COLUMNS),
    "pandas": json.dumps({key: dict(enumerate(cells)) for key, cells in COLUMNS.items()}),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_saved_json_gives_the_clean_result(read, content):
    imported = read(content)
    assert imported.rows == ROWS
    assert imported.problems == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"userId": 1, "movi', "the row is not valid JSON"),
        ("// a comment", "the row is not valid JSON"),
        ("[1, 2, 3]", "the row is not a JSON object"),
        ('{"userId": 1, "rating": 1}', "the item is missing"),
        ('{"userId": [1], "movieId": 1, "rating": 1}', "the user is neither text nor a number"),
        ('{"userId": 1, "movieId": 1, "rating": true}', 'the rating "true" is not a number'),
    ],
)
def test_a_bad_line_is_rejected_by_its_number(read, line, cause):
    imported = read(f"{FIRST}\n\n{line}\n{SECOND}\n")
    assert imported.rows == ROWS
    assert imported.problems == [(3, cause)]


def test_lines_may_start_with_a_comment(read):
    assert read(f"# ratings\n{FIRST}\n{SECOND}\n").rows == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"[{FIRST}, {SECOND[:20]}", "cut short"),
        (f"// ratings\n[{FIRST}]", "comment"),
        ("[[1, 2, 3]]", "array of objects"),
        (json.dumps({"ratings": RECORDS, "tags": RECORDS}), "several lists"),
    ],
)
def test_json_that_is_no_table_is_refused(read, content, message):
    with pytest.raises(InvalidInputError, match=message):
        read(content)


def test_parquet_is_read_whatever_its_types(read, tmp_path):
    path = tmp_path / "ratings.parquet"
    duckdb.connect().sql("""
        SELECT 7.0::DOUBLE AS user_id, 'tea'::BLOB AS sku, 4.5::DECIMAL(3, 1) AS stars,
            TIMESTAMP_NS '2024-01-01 00:00:00.5' AS created_at
    """).write_parquet(str(path))
    assert read(path.read_bytes()).rows == [("7", "tea", 4.5, 1704067200_500000)]
    with pytest.raises(InvalidInputError, match="damaged"):
        read(path.read_bytes()[:-20])


@pytest.mark.parametrize("key", ["item", "id"])
def test_a_lone_item_is_not_taken_for_an_envelope(read, key):
    lists = {"variants": [{"sku": "x", "name": "Red"}]}
    imported = read(json.dumps({key: "a", "title": "NULL", **lists}), kind="items")
    assert imported.items == [{"item": "a", "title": "NULL", "properties": lists}]
