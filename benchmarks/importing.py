"""An import's time and memory, beside the floor of a bare parse and upsert."""

import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

import duckdb

from app.answers import Job
from benchmarks.memory import peak_megabytes
from benchmarks.service import Service, running


def measure(file: Path, database_url: str, busy: bool) -> Iterator[dict[str, Any]]:
    """A busy import meets live calls; a quiet one is set beside the floor."""
    with running(PENCHANT_DATABASE_URL=database_url) as service:
        service.result(service.import_file([b"user,item,rating\nlive,live,3\n"]))
        service.fit("baseline")
        started = time.perf_counter()
        with file.open("rb") as content:
            job = service.import_file(content)
        waits = _call_until_ended(service, job) if busy else {}
        found = {
            "rows": service.result(job)["accepted"],
            "import s": round(time.perf_counter() - started, 2),
            "worker peak MB": peak_megabytes(service.worker),
            "API peak MB": peak_megabytes(service.process),
        }
    yield found | (waits or {"floor s": round(median(_floor_seconds(file) for _ in range(3)), 2)})


def _call_until_ended(service: Service, job: Job) -> dict[str, float]:
    """Post a rating and ask for a prediction every 100 ms."""
    writes, predictions = [0.0], [0.0]
    while job["status"] in ("queued", "running"):
        asked = time.perf_counter()
        service.add_ratings([{"user": "live", "item": len(writes), "rating": 3}])
        written = time.perf_counter()
        service.predict("live", "live", model="baseline")
        writes.append(written - asked)
        predictions.append(time.perf_counter() - written)
        job = service.call("GET", f"/jobs/{job['id']}", wait=0.1)
    return {"slowest write s": max(writes), "slowest prediction s": max(predictions)}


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
