"""PostgreSQL stops, and starts again."""

from contextlib import contextmanager, suppress

from app.errors import UnavailableError
from tests.faults.processes import worker_of
from tests.faults.scenes import (
    BRIEF,
    TWO_BATCHES,
    about_to_publish,
    events_file,
    expire_leases,
    start_import,
    stray_files,
)
from tests.support.server import eventually


@contextmanager
def started_afterwards(postgres):
    try:
        yield
    finally:
        postgres.start()


def test_scoring_outlasts_an_outage_and_all_else_recovers(postgres, serve, connect):
    server = serve("--demo", database_url=postgres.new_database())
    server.train("ratings", "baseline")
    server.put("/models/brief", BRIEF)
    database, worker = connect(server), worker_of(server)
    before, listed = server.get("/predict", user=1, item=1), server.top(user=1, model="ratings")
    rating = {"user": "new", "item": 1, "rating": 3}

    with suppress(UnavailableError), about_to_publish(server, database, "brief") as job:
        postgres.stop()
    with started_afterwards(postgres):
        for refused in (
            server.http.post("/ratings", json=rating),
            server.http.post("/import?kind=events", content=events_file(10)),
            server.http.post("/models/ratings/train"),
            server.http.get("/ready"),
        ):
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
        eventually(lambda: server.get("/predict", user=1, item=1) == before | {"stale": True})
        assert server.post("/topn", {"user": 1, "model": "ratings"})["stale"]
        assert server.top(user=1, model="ratings") == listed

    assert server.post("/ratings", rating)["accepted"] == 1
    assert server.get("/predict", user=1, item=1) == before
    eventually(lambda: expire_leases(database) or server.get(job)["status"] == "succeeded")

    importing = start_import(server, events_file(3 * TWO_BATCHES))
    eventually(lambda: server.get("/events", type="imported", limit=1))
    with started_afterwards(postgres):
        postgres.stop()
    eventually(lambda: expire_leases(database) or server.get(importing)["status"] == "succeeded")
    assert server.get("/stats")["events_by_type"]["imported"] == 3 * TWO_BATCHES
    assert worker_of(server) == worker
    assert stray_files(server) == set()
