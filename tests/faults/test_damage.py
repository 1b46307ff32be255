"""Snapshots of models, and of histories, that are lost or damaged."""

import json
import re
import shutil
from contextlib import closing

import pytest

from app.db import jobs, models, versions
from app.db.demo import load_demo
from app.db.feed import record_checkpoint
from app.errors import SnapshotError
from app.files.uploads import Upload, erase_from_rejects
from app.limits import QUEUED_JOBS
from app.settings import Settings
from app.snapshots import store
from app.worker.checkpointing import Checkpointer
from app.worker.workshop import Workshop
from tests.faults.processes import separate_worker
from tests.support.server import eventually


def largest_array(folder):
    return max(folder.glob("*.npy"), key=lambda path: path.stat().st_size)


def truncate(folder):
    path = largest_array(folder)
    path.write_bytes(path.read_bytes()[:-100])


def flip_a_byte(folder):
    path = largest_array(folder)
    content = bytearray(path.read_bytes())
    content[-1] ^= 0xFF
    path.write_bytes(content)


def cut_the_manifest(folder):
    path = folder / "manifest.json"
    path.write_text(path.read_text()[:50])


def alter_a_number(folder):
    path = folder / "manifest.json"
    path.write_text(re.sub(r'("value": )(?=\d)', r"\g<1>1", path.read_text(), count=1))


def change_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def raise_the_format(folder):
    change_manifest(folder, format=store.FORMAT + 1)


DAMAGES = [shutil.rmtree, truncate, flip_a_byte, cut_the_manifest, alter_a_number, raise_the_format]


def test_the_last_good_version_serves_until_a_new_one_is_trained(serve, connect):
    server, names = serve("--demo", "--no-worker"), [damage.__name__ for damage in DAMAGES]
    database = connect(server)

    def served(name):
        return server.get("/predict", user=1, item=1, model=name)["version"]

    def folder_of(name, number):
        with database.read() as reader:
            kept = versions.of_model(reader, models.get(reader, name).key)
        return server.data_dir / "snapshots" / kept[-number].snapshot

    with separate_worker(server):
        for name in 2 * [*names, "pinned"]:
            server.train(name, "baseline", validate=False)
    server.post("/models/pinned/activate", {"version": 1})
    server.stop()
    for damage, name in zip(DAMAGES, names, strict=True):
        damage(folder_of(name, 2))
    shutil.rmtree(folder_of("pinned", 1))

    # Serving goes on even when no training can be asked for.
    with database.write() as writer:
        crowd = [jobs.enqueue(writer, "compare", {}) for _ in range(QUEUED_JOBS)]
    server.start()
    assert [served(name) for name in names] == [1] * len(names)
    with database.write() as writer:
        for job in crowd:
            jobs.cancel(writer, job)

    server.restart()
    eventually(lambda: {job["model"] for job in server.get("/jobs", status="queued")} == set(names))
    assert served("pinned") == 2
    with separate_worker(server):
        eventually(lambda: all(served(name) == 3 for name in names))


@pytest.mark.parametrize("damage", DAMAGES)
def test_histories_are_read_from_the_database_and_saved_again(
    database, database_url, tmp_path, damage
):
    settings = Settings(database_url=database_url, data_dir=tmp_path)
    first, second = Workshop(settings), Workshop(settings)
    with database.write() as writer:
        load_demo(writer, None)
    with database.write() as writer:
        first.feedback.catch_up(writer)
        saved = first.feedback.histories.checkpoint(first.feedback.histories.everything())
        record_checkpoint(writer, name := first.shelf.add(saved), saved.revision)
    damage(settings.snapshot_dir / name)

    with closing(second.database):
        Checkpointer(second).renew_if_due()
    with database.read() as reader:
        renewed = reader.state.checkpoint
    assert [path.name for path in settings.snapshot_dir.iterdir()] == [renewed] != [name]
    for field in saved.rows.dtype.names:
        assert first.shelf.load(renewed).rows[field].tobytes() == saved.rows[field].tobytes()


@pytest.mark.parametrize("name", ["pathlib.Path", "app.data.interactions.Index"])
def test_an_intact_manifest_of_a_foreign_or_changed_class_is_refused(tmp_path, name):
    store.save((), tmp_path / "one")
    root = {"class": name, "fields": {}}
    change_manifest(tmp_path / "one", root=root, root_checksum=store.tree_checksum(root))
    with pytest.raises(SnapshotError, match=name.rpartition(".")[2]):
        store.load(tmp_path / "one")


def test_an_erasure_removes_the_draft_that_a_killed_one_left(tmp_path):
    draft = Upload.new(tmp_path).rejects.with_suffix(".draft")
    draft.write_text("2,No rating,ann")
    erase_from_rejects(tmp_path, re.compile("ann"))
    assert not draft.exists()
