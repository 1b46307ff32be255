import json
import sqlite3
from contextlib import closing

import psycopg
import pytest

from app.db.foreign import query_as_json_lines
from app.errors import InvalidInputError

SHOP = "CREATE TABLE reviews (who TEXT); INSERT INTO reviews VALUES ('100% :ann')"


def read(url, query):
    return [json.loads(line) for line in b"".join(query_as_json_lines(url, query)).splitlines()]


@pytest.fixture
def shop(database_url, tmp_path):
    if database_url:
        with psycopg.connect(database_url) as connection:
            connection.execute(SHOP)
        return database_url
    with closing(sqlite3.connect(tmp_path / "my #1 shop.db")) as connection:
        connection.executescript(SHOP)
    return f"sqlite:///{tmp_path}/my #1 shop.db"


def test_the_query_goes_as_it_is_written(shop):
    assert read(shop, "SELECT who FROM reviews WHERE who LIKE '%:ann';") == [{"who": "100% :ann"}]


def test_nothing_is_ever_written(shop):
    for query in (
        "DELETE FROM reviews RETURNING who",
        "DROP TABLE reviews",
        "SELECT 1; COMMIT; DELETE FROM reviews; COMMIT",
        "WITH gone AS (DELETE FROM reviews RETURNING who) SELECT * FROM gone",
    ):
        with pytest.raises(InvalidInputError, match="could not be read"):
            read(shop, query)
    assert len(read(shop, "SELECT * FROM reviews")) == 1


def test_rows_come_before_the_query_has_ended(shop):
    endless = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT n FROM up"
    with closing(query_as_json_lines(shop, endless)) as pages:
        assert next(pages).startswith(b'{"n":1}\n{"n":2}\n')


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT who, who FROM reviews", "Two columns are named who"),
        ("SELECT who FROM reviews WHERE who = ''", "no rows"),
        ("SELECT stars FROM reviews", "stars"),
    ],
)
def test_a_query_that_cannot_be_imported_says_why(shop, query, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(shop, query)


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(InvalidInputError, match="no file"):
        read(f"sqlite:///{tmp_path}/typo.db", "SELECT 1")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "spoil",
    [
        lambda url: url.replace("postgres@", "nobody:s3cret@"),
        lambda url: url.replace("postgres@", "s3cret:s3cret@"),
        lambda url: url.replace("postgres@", "postgres:my@s3cret@"),
        lambda url: url.replace("postgresql://postgres@", "oracle://postgres:s3cret@"),
        lambda url: url.replace("://postgres@", "//postgres:s3cret@"),
        lambda url: f"{url}absent?password=s3cret",
    ],
)
def test_no_error_shows_the_password(postgres, spoil):
    with pytest.raises(InvalidInputError) as refusal:
        read(spoil(postgres.new_database()), "SELECT 1")
    assert "s3cret" not in str(refusal.value)
