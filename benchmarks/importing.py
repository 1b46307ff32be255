"""An import's time and memory, beside the floor of a bare parse and upsert."""

import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb

from benchmarks.service import peak_megabytes, running


def measure(file: Path, database_url: str, with_floor: bool) -> Iterator[dict[str, Any]]:
    """A rating is posted and a prediction asked every 100 ms meanwhile."""
    with running(PENCHANT_DATABASE_URL=database_url) as service:
        service.result(service.import_file([b"user,item,rating\nlive,live,3\n"]))
        service.fit("baseline")
        started, waits = time.perf_counter(), list[tuple[float, float]]()
        with file.open("rb") as content:
            job = service.import_file(content)
        while job["status"] in ("queued", "running"):
            asked = time.perf_counter()
            service.add_ratings([{"user": "live", "item": len(waits), "rating": 3}])
            written = time.perf_counter()
            service.predict("live", "live", model="baseline")
            waits.append((written - asked, time.perf_counter() - written))
            job = service.call("GET", f"/jobs/{job['id']}", wait=0.1)
        seconds = time.perf_counter() - started
        found = {
            "rows": service.result(job)["accepted"],
            "import s": round(seconds, 2),
            "worker peak MB": peak_megabytes(service.worker),
            "API peak MB": peak_megabytes(service.process),
            "slowest write s": round(max(write for write, _ in waits), 2),
            "slowest prediction s": round(max(prediction for _, prediction in waits), 2),
        }
    yield found | ({"floor s": round(_floor_seconds(file), 2)} if with_floor else {})


def _floor_seconds(file: Path) -> float:
    """DuckDB parses and sorts; one SQLite transaction upserts into a table with no other index."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(sqlite3.connect(f"{folder}/db")) as sqlite,
    ):
        sqlite.execute("PRAGMA journal_mode = WAL")
        sqlite.execute("CREATE TABLE ratings (u, i, r, t, PRIMARY KEY (u, i)) WITHOUT ROWID")
        started = time.perf_counter()
        rows = duckdb.execute("FROM read_csv(?) ORDER BY 1, 2", [str(file)]).fetchall()
        sqlite.executemany(
            "INSERT INTO ratings VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET r = excluded.r, t = excluded.t",
            rows,
        )
        sqlite.commit()
        return time.perf_counter() - started
