"""A worker that is killed, paused or told to stop."""

import socket
from contextlib import closing

import filelock
import pytest

from app.db import jobs
from app.db.database import Database
from app.db.migrate import migrate
from app.errors import UnavailableError
from app.settings import Settings
from app.worker.lane import MOST_CRASHES
from tests.faults.processes import (
    has_ended,
    kill,
    leaving_no_process,
    pause,
    separate_worker,
    worker_of,
)
from tests.faults.scenes import (
    BRIEF,
    TWO_BATCHES,
    about_to_publish,
    events_file,
    expire_leases,
    finish,
    start_endless_training,
    start_import,
    stray_files,
)
from tests.support.server import eventually


def test_a_running_job_is_cancelled(films):
    job = start_endless_training(films)
    films.post(f"{job}/cancel")
    assert finish(films, job)["status"] == "cancelled"
    assert films.get("/models/slow/versions") == []


def test_a_worker_killed_before_it_publishes_is_replaced_and_its_job_done_once(films, connect):
    films.put("/models/brief", BRIEF)
    with about_to_publish(films, connect(films), "brief") as job:
        kill(worker_of(films))
    before = len(films.get("/models/brief/versions"))
    assert finish(films, job)["result"]["version"] == before + 1
    assert stray_files(films) == set()


def test_a_job_that_keeps_killing_workers_fails(films, connect):
    database, job = connect(films), start_endless_training(films)

    def attempt():
        with database.read() as reader:
            return jobs.get(reader, int(job.removeprefix("/jobs/"))).attempt

    for number in range(1, MOST_CRASHES + 1):
        eventually(lambda number=number: attempt() == number)
        kill(worker_of(films))
        expire_leases(database)
    assert f"The worker died {MOST_CRASHES} times" in finish(films, job)["error"]
    assert films.train("ratings")["live"]


def test_a_worker_paused_with_the_write_lock_is_replaced(films, connect):
    worker, database = worker_of(films), connect(films)

    def caught_with_the_lock():
        if not films.get("/jobs", kind="import", status="queued"):
            start_import(films, events_file(TWO_BATCHES))
        pause(worker)
        try:
            with filelock.FileLock(films.data_dir / "penchant.db.lock", timeout=0):
                worker.resume()
        except filelock.Timeout:
            return True
        return False

    eventually(caught_with_the_lock)
    assert films.post("/ratings", {"user": "new", "item": 1, "rating": 3})["accepted"] == 1
    assert has_ended(worker)
    expire_leases(database)
    last = films.get("/jobs", kind="import")[0]
    assert finish(films, f"/jobs/{last['id']}")["status"] == "succeeded"
    assert films.get("/stats")["events_by_type"]["imported"] == TWO_BATCHES


def test_a_paused_worker_that_lost_its_lease_cannot_publish(database_url, serve, connect):
    server = serve("--demo", "--no-worker", database_url=database_url)
    server.put("/models/brief", BRIEF)
    database = connect(server)
    with separate_worker(server) as paused:
        with about_to_publish(server, database, "brief") as job:
            pause(paused)
        if database_url:
            time_out_idle_writers(database)
        expire_leases(database)
        with separate_worker(server):
            result = finish(server, job)["result"]
        paused.resume()
        # One lane trains, so it has seen to the old job by the time that it ends a new one.
        server.train("ratings", "baseline")
    assert finish(server, job)["result"] == result
    assert server.get("/models/brief/versions")[0]["version"] == result["version"]
    assert stray_files(server) == set()


def time_out_idle_writers(database):
    """Do now what PostgreSQL does after 30 s, as the next test shows."""
    with database.read() as reader:
        reader.connection.exec_driver_sql("""
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND pid <> pg_backend_pid()
                AND query LIKE '%%FOR UPDATE'
        """)


def test_postgresql_ends_a_writer_that_hangs_which_then_sees_an_outage(postgres):
    settings = Settings(database_url=postgres.new_database())
    timeout = "idle_in_transaction_session_timeout"
    with closing(Database(settings)) as hanging, closing(Database(settings)) as other:
        migrate(hanging)

        def hang():
            with hanging.write() as writer:
                assert writer.connection.exec_driver_sql(f"SHOW {timeout}").scalar() == "30s"
                writer.connection.exec_driver_sql(f"SET {timeout} = '100ms'")
                with other.write():
                    writer.touch("ratings")

        with pytest.raises(UnavailableError):
            hang()
        with hanging.write() as writer:
            assert writer.state.ratings_changed == 0


def test_stopping_ends_requests_hands_a_job_back_and_leaves_no_process(serve, connect):
    server = serve("--demo")
    job = start_endless_training(server)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port)) == 0

    def upload_across_the_stop():
        yield b"user,item\n"
        eventually(lambda: list(server.data_dir.glob("uploads/*")))
        server.process.terminate()
        eventually(lambda: not is_listening())
        yield b"late,1\n"

    with leaving_no_process(server):
        accepted = start_import(server, upload_across_the_stop())
        assert server.process.wait(30) == 0
    with connect(server).read() as reader:
        training = jobs.get(reader, int(job.removeprefix("/jobs/")))
    assert (training.status, training.crashes) == ("queued", 0)
    server.start()
    assert finish(server, accepted)["result"]["accepted"] == 1
