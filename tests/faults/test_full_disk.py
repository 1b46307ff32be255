"""The data folder is a small file system of its own, which is filled to the last byte."""

import errno
import shutil
import subprocess
from contextlib import contextmanager, suppress

import numpy as np
import pytest

from app.data.feedback import RECORD
from app.data.histories import Checkpoint
from app.errors import DiskFullError
from app.files.scratch import scratch_folder
from app.files.workspace import literal, open_workspace
from app.snapshots.shelf import Shelf
from tests.faults.processes import separate_worker
from tests.faults.scenes import (
    BRIEF,
    TWO_BATCHES,
    events_file,
    expire_leases,
    finish,
    start_import,
    stray_files,
)
from tests.support.server import eventually

RATING = {"user": "new", "item": 1, "rating": 3}


@pytest.fixture
def disk(tmp_path):
    """Ask for it before `serve`, whose servers must have stopped when it is unmounted."""
    folder = tmp_path / "data"
    folder.mkdir()
    mounting = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mounting, capture_output=True).returncode:
        pytest.skip("Mounting a tmpfs is not permitted")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(folder, but_for=0):
    ballast = folder / "ballast"
    with suppress(OSError):
        ballast.write_bytes(bytes(shutil.disk_usage(folder).free - but_for))
    assert shutil.disk_usage(folder).free <= but_for
    try:
        yield
    finally:
        ballast.unlink()


def test_writes_uploads_and_jobs_fail_clearly_until_there_is_room(
    disk, database_url, serve, connect
):
    server = serve("--demo", "--no-worker", database_url=database_url)
    server.put("/models/ratings", BRIEF)
    database = connect(server)
    with separate_worker(server):
        server.train("ratings")
        before = server.get("/predict", user=1, item=1)
        database.empty_log(10)

        with full(disk):
            refusals = [
                server.refusal(503, "POST", "/import?kind=events", content=events_file(1_000)),
                server.refusal(
                    503, "POST", "/import?kind=events", files={"file": events_file(1_000)}
                ),
            ]
            if database_url is None:
                refusals += [
                    server.refusal(503, "POST", "/ratings", RATING),
                    server.refusal(503, "DELETE", "/ratings?user=1"),
                    server.refusal(503, "POST", "/models/ratings/train"),
                ]
            for detail in refusals:
                assert "disk is full" in detail or "No space left" in detail
            assert server.get("/predict", user=1, item=1) == before
            assert server.get("/ready")

        # Room for a job's row, but not for its snapshot.
        server.put("/models/ratings", {"algorithm": "bias_svd", "params": {"factors": 256}})
        with full(disk, but_for=2**18):
            job = finish(server, f"/jobs/{server.post('/models/ratings/train')['id']}")
            assert job["status"] == "failed"
            assert "disk is full" in job["error"]
            assert server.get("/predict", user=1, item=1) == before
            assert len(list(disk.glob("snapshots/*"))) == 1

        assert server.post("/ratings", RATING)["accepted"] == 1
        assert server.import_text(events_file(1_000), kind="events")["result"]["accepted"] == 1_000
        assert server.train("ratings", "baseline", validate=False)["live"]
        assert server.get("/predict", user=1, item=1)["version"] == 2
    assert stray_files(server) == set()


def test_an_import_that_fills_the_disk_goes_on_when_there_is_room(disk, serve, connect):
    server, rows = serve(), 4 * TWO_BATCHES
    with full(disk, but_for=2**22):
        job = start_import(server, events_file(rows))
        eventually(lambda: "disk is full" in str(server.get(job)["error"]))
        assert server.get(job)["status"] == "running"
    database = connect(server)
    eventually(lambda: expire_leases(database) or server.get(job)["status"] != "running")
    assert server.get(job)["status"] == "succeeded"
    assert server.get("/stats")["events"] == rows


@pytest.mark.parametrize("rows", [130, 100_000])
@pytest.mark.parametrize("room", [0, 4_096])
def test_a_snapshot_that_does_not_fit_says_why_and_leaves_nothing(disk, rows, room):
    checkpoint = Checkpoint(1, np.zeros(rows, RECORD), np.zeros((1, 2), np.int64))
    with full(disk, but_for=room), pytest.raises(OSError, match="No space left") as failure:
        Shelf(disk / "snapshots").add(checkpoint)
    assert failure.value.errno == errno.ENOSPC
    assert list(disk.glob("snapshots/*")) == []


def test_scratch_work_that_does_not_fit_says_why_and_leaves_nothing(disk):
    def write_with_python(folder):
        (folder / "rows").write_text("1")

    def write_with_duckdb(folder):
        with open_workspace(folder / "source", folder) as workspace:
            workspace.rows(f"COPY (FROM range(100000)) TO {literal(workspace.new_file())}")

    for write in (write_with_python, write_with_duckdb):
        with full(disk), pytest.raises(DiskFullError), scratch_folder(disk / "uploads") as folder:
            write(folder)
        assert list(disk.glob("uploads/*")) == []
