import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.server import eventually
from tests.support.transfers import leftovers


def run(server, *arguments):
    finished = server.command(*arguments)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def refusal(server, *arguments):
    finished = server.command(*arguments)
    assert finished.returncode != 0
    assert "Traceback" not in finished.stderr
    return finished.stderr


def test_a_file_is_imported_and_exported(empty):
    (empty.folder / "in.csv").write_text("a,b,stars\nann,007,4\nann,x,2\nbob,x,five\n")
    report = run(empty, "import", "in.csv", "--user-column", "a", "--item-column", "b")
    assert "Line 4" in report
    assert run(empty, "export").splitlines()[1:] == ["ann,007,4.0,", "ann,x,2.0,"]
    assert json.loads(run(empty, "export", "out.jsonl", "--json"))["file"] == "out.jsonl"
    assert json.loads((empty.folder / "out.jsonl").read_text().splitlines()[0])["item"] == "007"


def test_a_refused_export_leaves_the_old_file(empty):
    (empty.folder / "lists.csv").write_text("yesterday's")
    assert "no trained version" in refusal(empty, "export", "lists.csv", "--kind", "topn")
    assert [path.read_text() for path in empty.folder.glob("lists*")] == ["yesterday's"]


def test_there_is_exactly_one_source(empty):
    assert "both --from-db and --query" in refusal(empty, "import", "--from-db", "sqlite:///a.db")


TYPED_RATINGS = """
    SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid AS customer_id, * FROM (VALUES
        (123456789012345678901234::numeric, 4.50, timestamptz '2024-01-02 03:04:05.678+02'),
        (9007199254740993, 1.125, NULL),
        (7.00, 3, date '2024-03-04'),
        (8, NULL, NULL),
        (9, 'NaN', NULL)
    ) AS reviews (product_id, stars, created_at)
"""
TYPED_ITEMS = r"""
    SELECT '\x00ff'::bytea AS id, NULL AS title, ARRAY['a,b', 'c'] AS categories,
        false AS available, 19.90 AS price, date '2020-02-29' AS released,
        '{"size": "L"}'::jsonb AS properties
"""


def test_the_types_of_postgresql_arrive_right(empty, postgres):
    source = ("import", "--json", "--from-db", postgres.new_database(), "--query")
    assert json.loads(run(empty, *source, TYPED_RATINGS))["result"]["rejected"] == 2
    rows = empty.get("/ratings", user="a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
    assert [(row["item"], row["rating"], row["timestamp"]) for row in rows] == [
        ("123456789012345678901234", 4.5, "2024-01-02T01:04:05.678000Z"),
        ("9007199254740993", 1.125, None),
        ("7", 3, "2024-03-04T00:00:00Z"),
    ]
    run(empty, *source, TYPED_ITEMS, "--kind", "items")
    (item,) = empty.get("/items", item="00ff")
    assert (item["title"], item["categories"], item["available"]) == (None, ["a,b", "c"], False)
    assert item["properties"] == {"price": 19.9, "released": "2020-02-29", "size": "L"}


@pytest.fixture
def shop(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection, connection:
        connection.execute("CREATE TABLE orders (customer, sku, details)")
        rows = [(2**63 - 1, f"s{n % 3}", "1") for n in range(6_000)]
        connection.executemany("INSERT INTO orders VALUES (?, ?, ?)", [*rows, (1, "s0", "{")])
    return ("import", "--kind", "events", "--from-db", f"sqlite:///{tmp_path}/shop.db", "--query")


def test_a_query_is_imported_whole_or_not_at_all(empty, shop):
    fails_late = "SELECT customer, sku, json(details) AS quantity FROM orders"
    assert "malformed JSON" in refusal(empty, *shop, fails_late)
    eventually(lambda: not leftovers(empty))
    assert empty.get("/stats")["events"] == 0

    run(empty, *shop, "SELECT customer, sku FROM orders", "--event-type", "purchase")
    assert empty.get("/stats")["events_by_type"] == {"purchase": 6_001}
    assert empty.get("/events", user="9223372036854775807", limit=1)
