"""Bringing a service to the moment of a fault, and skipping the waits that follow it."""

import os
from contextlib import closing, contextmanager

from app.db import jobs, versions
from app.settings import Settings
from app.worker.housekeeping import sweep
from app.worker.workshop import Workshop
from tests.support.server import PATIENCE, eventually

ENDLESS = {"algorithm": "als", "params": {"epochs": 10_000, "factors": 256}, "validate": False}
# Long enough to be caught at work.
BRIEF = {"algorithm": "als", "params": {"epochs": 40, "factors": 32}, "validate": False}
# An import of this many events is stored in two transactions.
TWO_BATCHES = 16_000


def events_file(rows, kind="imported"):
    lines = (f"u{row % 400},i{row // 400},{kind},{row}" for row in range(rows))
    return "\n".join(["user,item,type,event_id", *lines])


def start_import(server, text):
    response = server.http.post("/import?kind=events", content=text)
    assert response.is_success, response.text
    return response.headers["location"]


def start_endless_training(server):
    server.put("/models/slow", ENDLESS)
    job = f"/jobs/{server.post('/models/slow/train')['id']}"
    eventually(lambda: server.get(job)["progress"] > 0)
    return job


def finish(server, job):
    return server.get(job, wait=PATIENCE)


def expire_leases(database):
    with database.write() as writer:
        for job in jobs.open_jobs(writer):
            jobs.change(writer, job, leased_until=0)


def unrecorded_snapshots(server, reader):
    names = {path.name for path in server.data_dir.glob("snapshots/*")}
    return names - versions.snapshots_in_use(reader)


@contextmanager
def about_to_publish(server, database, model):
    """Hold the write lock while a training has written its snapshot, and yield the job's path."""

    def has_written(writer):
        return any(not name.endswith(".draft") for name in unrecorded_snapshots(server, writer))

    # The training may win the race for the lock, and then there is another.
    while True:
        number = server.post(f"/models/{model}/train")["id"]
        job = f"/jobs/{number}"
        eventually(lambda job=job: server.get(job)["status"] != "queued")
        with database.write() as writer:
            if jobs.get(writer, number).status == "running":
                eventually(lambda: has_written(writer))
                yield job
                return


def stray_files(server):
    """What is left after the sweep that comes once the files are old."""
    for path in server.data_dir.glob("*/*"):
        os.utime(path, (0, 0))
    url = server.environment.get("PENCHANT_DATABASE_URL")
    shop = Workshop(Settings(data_dir=server.data_dir, database_url=url))
    with closing(shop.database):
        sweep(shop)
        with shop.database.read() as reader:
            snapshots = unrecorded_snapshots(server, reader)
    uploads = {path.name for path in server.data_dir.glob("uploads/*")}
    return snapshots | uploads - {"rejects.lock"}
