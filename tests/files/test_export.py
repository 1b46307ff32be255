import csv
import io
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import duckdb
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from app import limits
from app.data.timestamps import to_microseconds
from app.files.export import MEDIA_TYPES, ExportFormat, write_table

every_format = pytest.mark.parametrize("format", get_args(ExportFormat))
few_examples = settings(max_examples=8)

ODD = [
    *["007", "1e3", "7.0", "'7.0", "9223372036854775807", "null", "NA", "-", "true", "Total"],
    *[" a", "a ", "a\u00a0", "\t", "a\nb", "a\r\nb", "\r", "\n", "\ufeffa", "\x1f", "\u2028"],
    *['"', '"a"', "'", "''", '\'"a"', "\\", "a,b", "a;b", "a|b", "a::b", "sep=;", "user;item"],
    *["=1+1", "'=1", '="7"', "+1", "-1", "@a", "[1]", "['a']", '{"a":1}', "(no genres listed)"],
    *["NULL", "'NULL", "\\N", "a;=1", "a\t=1", "a\\;-1", "{a,b}"],
]
text = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)
names = st.sampled_from(ODD) | text.filter(bool)
times = st.none() | st.integers(
    to_microseconds(limits.EARLIEST_TIME), to_microseconds(limits.LATEST_TIME) - 1
)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | text
    | names,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
    max_leaves=5,
)
ratings = st.tuples(names, names, st.floats(-limits.MAGNITUDE, limits.MAGNITUDE), times)
events = st.tuples(names, names, names, st.floats(0, limits.MAGNITUDE), times, st.none() | names)
items = st.tuples(
    names,
    st.none() | text | names,
    st.lists(names, max_size=3),
    st.booleans(),
    st.dictionaries(names, values.filter(lambda value: value is not None), max_size=3),
)


def export(kind, rows, format):
    with TemporaryDirectory() as scratch:
        return b"".join(write_table(kind, [rows[:2], [], rows[2:]], format, Path(scratch)))


@every_format
@few_examples
@given(rows=st.lists(ratings, max_size=20))
@example(rows=[(name, name, 1.234, 1) for name in ODD])
@example(rows=[("7.0", "8.0", -0.5, None)])
@example(rows=[("Total", "a", 1.0, None)])
def test_ratings_round_trip(read, format, rows):
    assert read(export("ratings", rows, format)).rows == rows


@every_format
@few_examples
@given(rows=st.lists(events, max_size=20))
@example(rows=[(name, name, name, 0.0, None, name) for name in ODD])
def test_events_round_trip_and_those_without_an_id_get_one(read, format, rows):
    back = read(export("events", rows, format), kind="events").rows
    assert all(row[-1] for row in back)
    assert back == [(*row[:-1], row[-1] or got[-1]) for row, got in zip(rows, back, strict=True)]


@every_format
@few_examples
@given(rows=st.lists(items, max_size=20, unique_by=lambda item: item[0]))
@example(rows=[(name, name, [name, "a|b, c"], False, {name: name}) for name in ODD])
@example(rows=[("a", "", [], True, {"n": [{"gap": None}, 1, 1.0, "1", True, 10**30]})])
def test_items_round_trip(read, format, rows):
    back = [
        (i["item"], i.get("title"), i["categories"], i["available"], i.get("properties", {}))
        for i in read(export("items", rows, format), kind="items").items
    ]
    # As JSON, 1 differs from 1.0 and from true.
    assert json.dumps(back) == json.dumps(rows)


@every_format
@pytest.mark.parametrize("kind", ["ratings", "events", "items"])
def test_an_empty_table_round_trips(read, kind, format):
    imported = read(export(kind, [], format), kind=kind)
    assert (imported.report.rows, imported.rows, imported.items) == (0, [], [])
    assert "no rows" in imported.findings


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_a_cell_that_starts_like_a_formula_stays_text(cell):
    content = export("ratings", [(cell, "tea", -2.0, None)], "csv").decode()
    _, row = csv.reader(io.StringIO(content, newline=""))
    assert row[0].startswith("'")
    assert row[1:] == ["tea", "-2.0", ""]


def test_times_go_out_as_iso_utc():
    content = export("ratings", [("ann", "tea", 4.0, 1_704_067_200_000_000)], "jsonl")
    expected = {"user": "ann", "item": "tea", "rating": 4, "timestamp": "2024-01-01T00:00:00Z"}
    assert json.loads(content) == expected


def test_lists_keep_their_types_in_parquet(tmp_path):
    path = tmp_path / "topn.parquet"
    path.write_bytes(export("topn", [("007", 1, "8", 0.25)], "parquet"))
    table = duckdb.connect().read_parquet(str(path))
    assert table.columns == ["user", "rank", "item", "score"]
    assert table.fetchall() == [("007", 1, "8", 0.25)]


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_a_page_is_sent_before_the_next_is_asked_for(format, tmp_path):
    pages = iter([[("ann", 1, "tea", 1.0)], [("bob", 1, "tea", 1.0)]])
    assert any(b"ann" in chunk for chunk in write_table("topn", pages, format, tmp_path))
    assert next(pages)[0][0] == "bob"


def test_every_format_has_a_media_type():
    assert set(MEDIA_TYPES) == set(get_args(ExportFormat))


@pytest.mark.parametrize("cell", ["Tea;=1+1;", "Tea\t=1+1\t", "Tea\n@a", 'Tea;"=1', "Tea; +1"])
def test_no_formula_appears_where_a_spreadsheet_splits_on_another_mark(cell):
    content = export("items", [(cell, cell, [cell], True, {cell: cell})], "csv").decode()
    assert not re.search(r'[;\t\n][ "]*[=+@-]', content)
