"""What the tests of imports, exports and backups share."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import psycopg

from tests.support.server import Server

BACKENDS = ("sqlite", "postgresql")


def server_on(backend, request, *arguments, **settings):
    """A server with a new folder and database, not yet started."""
    url = request.getfixturevalue("postgres").new_database() if backend == "postgresql" else None
    folder = request.getfixturevalue("tmp_path_factory").mktemp(backend)
    return Server(folder, *arguments, database_url=url, **settings)


def many_ratings(users, prefix="u"):
    """A CSV file in which each user rates 50 of 500 items."""
    stars = np.random.default_rng(0).integers(1, 6, (users, 50)).tolist()
    return "user,item,rating,timestamp\n" + "".join(
        f"{prefix}{user},i{(7 * user + 9 * place) % 500},{rating},{1_600_000_000 + user + place}\n"
        for user, row in enumerate(stars)
        for place, rating in enumerate(row)
    )


def exported(server, kind, **query):
    response = server.http.get("/export", params={"kind": kind, "format": "jsonl", **query})
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.content.splitlines()]


def leftovers(server):
    """The files of uploads and of scratch work."""
    return [path.name for path in server.data_dir.glob("uploads/*") if "rejects" not in path.name]


def has_long_read(server):
    """Whether a transaction still sees the database as it was before its latest write."""
    if url := server.environment.get("PENCHANT_DATABASE_URL"):
        with psycopg.connect(url) as connection:
            return connection.execute("""
                SELECT count(*) > 0 FROM pg_stat_activity
                WHERE datname = current_database() AND pid <> pg_backend_pid()
                AND age(backend_xmin) > 0 AND backend_type = 'client backend'
            """).fetchone()[0]
    with closing(sqlite3.connect(server.data_dir / "penchant.db")) as connection:
        _, logged, copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return copied < logged or logged < 0
