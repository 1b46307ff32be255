"""Real processes that are killed, stopped or deprived of their files."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import psutil

from tests.support.server import PATIENCE, eventually

ENDLESS = {"algorithm": "als", "params": {"epochs": 10_000, "factors": 256}, "validate": False}


def worker_of(server):
    return eventually(lambda: psutil.Process(server.process.pid).children())[0]


def start_endless_training(server):
    server.put("/models/slow", ENDLESS)
    job = server.post("/models/slow/train")
    eventually(lambda: server.get(f"/jobs/{job['id']}")["progress"] > 0)
    return f"/jobs/{job['id']}"


def test_a_running_job_is_cancelled(films):
    job = start_endless_training(films)
    films.post(f"{job}/cancel")
    assert films.get(job, wait=PATIENCE)["status"] == "cancelled"
    assert films.get("/models/slow/versions") == []


def test_a_killed_worker_is_replaced_and_its_job_taken_up_again(films):
    job = start_endless_training(films)
    films.put("/models/slow", {"algorithm": "baseline"})
    worker_of(films).kill()
    assert films.get(job, wait=PATIENCE)["result"]["algorithm"] == "baseline"


def test_stopping_hands_a_job_back_and_leaves_no_process(serve):
    server = serve("--demo")
    job, worker = start_endless_training(server), worker_of(server)
    server.stop()
    assert (server.process.returncode, worker.is_running()) == (0, False)
    assert serve("--no-worker").get(job)["status"] == "queued"


def test_acknowledged_writes_survive_a_kill(serve, database_url):
    server = serve(database_url=database_url)
    worker, acknowledged, numbers = worker_of(server), [], count()

    def write_until_killed():
        with suppress(httpx.TransportError):
            for number in numbers:
                server.post("/events", {"user": "u", "item": "i", "id": number})
                acknowledged.append(str(number))

    with ThreadPoolExecutor(4) as threads:
        writers = [threads.submit(write_until_killed) for _ in range(4)]
        eventually(lambda: len(acknowledged) > 100)
        server.process.kill()
    for writer in writers:
        writer.result()
    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    kept = serve("--no-worker", database_url=database_url).get("/events", limit=10_000)
    assert set(acknowledged) <= {event["id"] for event in kept}


def test_a_lost_snapshot_gives_way_to_the_last_good_one_and_is_trained_again(serve):
    server = serve("--demo")
    server.train("ratings", "baseline")
    first = set(server.data_dir.glob("snapshots/*"))
    server.train("ratings")
    server.stop()
    [second] = set(server.data_dir.glob("snapshots/*")) - first
    shutil.rmtree(second)

    server = serve("--no-worker")
    assert server.get("/predict", user=1, item=1)["version"] == 1
    serve()
    eventually(lambda: server.get("/predict", user=1, item=1)["version"] == 3)


def test_scoring_outlasts_a_database_outage(serve, postgres):
    server = serve("--demo", database_url=postgres.new_database())
    server.train("ratings", "baseline")
    before = server.get("/predict", user=1, item=1)
    rating = {"user": "new", "item": 1, "rating": 3}
    postgres.stop()
    try:
        refused = server.http.post("/ratings", json=rating)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
        eventually(lambda: server.get("/predict", user=1, item=1) == before | {"stale": True})
        assert server.http.get("/ready").status_code == 503
    finally:
        postgres.start()
    assert server.post("/ratings", rating)["accepted"] == 1
    assert server.get("/predict", user=1, item=1) == before
    assert server.train("ratings")["version"] == 2
