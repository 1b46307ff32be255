import io
import json
import shutil
import zipfile
from contextlib import ExitStack
from importlib.resources import files

import numpy as np
import pytest

from app.data.batches import RatingBatch
from app.db import feed, feedback, jobs, models, versions
from app.db import migrate as migrating
from app.db.writing import store
from app.errors import ConflictError, InvalidInputError
from app.files.scratch import scratch_folder
from app.serving.backups.making import make_backup
from app.serving.backups.restoring import restore_backup
from app.serving.service import Service
from app.settings import Settings


@pytest.fixture
def services(tmp_path_factory):
    with ExitStack() as stack:

        def new(database_url=None):
            folder = tmp_path_factory.mktemp("service")
            service = Service(Settings(data_dir=folder, database_url=database_url))
            stack.callback(service.database.close)
            migrating.migrate(service.database)
            return service

        yield new


def rate(service, *users):
    count = len(users)
    batch = RatingBatch(
        users=users,
        items=["tea"] * count,
        values=[4.0] * count,
        timestamps=[None] * count,
        positions=range(count),
    )
    with service.write() as writer:
        store(writer, batch)


def publish(service, weights):
    """Replace the versions of a model with one that is held back, and so never loaded."""
    snapshot = service.shelf.add(weights)
    with service.write() as writer:
        model = models.get(writer, "ratings")
        retired = versions.remove(writer, versions.of_model(writer, model.key))
        number = model.last_version + 1
        fields = (model.key, number, "baseline", {}, False, snapshot, 1, 1, 0, 0, {}, {}, None)
        models.publish(writer, model, versions.Version(*fields, held_back="It is a test's"))
    service.shelf.remove(retired)


def checkpoint(service):
    saved = service.mirror.feedback.flatten()
    with service.write() as writer:
        feed.record_checkpoint(writer, service.shelf.add(saved), saved.revision)


def backup_of(service):
    return b"".join(make_backup(service, 0, lambda: None))


def restore(service, backup, check=lambda: None):
    with scratch_folder(service.settings.upload_dir) as scratch:
        (scratch / "backup").write_bytes(backup)
        return restore_backup(service, scratch / "backup", scratch, check)


def only_version(service):
    with service.database.read() as reader:
        (version,) = versions.of_model(reader, 1)
    return version


def rewritten(backup, change):
    """`change` edits the members, which are given as bytes, and the manifest."""
    with zipfile.ZipFile(io.BytesIO(backup)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(members, manifest)
    members["manifest.json"] = json.dumps(manifest)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture
def source(services):
    service = services()
    rate(service, "ann", "bob")
    publish(service, np.arange(1_000))
    return service


def test_a_snapshot_retired_meanwhile_gives_a_later_revision(services, database_url):
    source, target = services(database_url), services()
    rate(source, "ann")
    checkpoint(source)
    publish(source, np.arange(3))
    chunks = make_backup(source, 0, lambda: None)
    begun = next(chunks)
    # Both are replaced, so whichever was to be copied second is gone.
    outdated = source.shelf.names_before(float("inf"))
    rate(source, "bob")
    checkpoint(source)
    publish(source, np.arange(5))
    source.shelf.remove(outdated)

    assert restore(target, begun + b"".join(chunks))["ratings"] == 2
    assert target.shelf.load(only_version(target).snapshot).tolist() == [0, 1, 2, 3, 4]
    assert len(list(target.shelf.folder.iterdir())) == 2


def test_writes_during_a_backup_are_not_in_it(services, database_url):
    source, target = services(database_url), services()
    rate(source, "ann")
    written = []
    for number, chunk in enumerate(make_backup(source, 0, lambda: None)):
        rate(source, f"late{number}")
        written.append(chunk)
    assert restore(target, b"".join(written))["ratings"] == 1
    assert target.mirror.users.accounts() == [(1, "ann")]


def test_who_changed_when_survives_pruned_tombstones(source, services):
    with source.write() as writer:
        feedback.remove(writer, "ratings", feedback.Selector(user="bob"))
    for user in ("cat", "dan"):
        checkpoint(source)
        rate(source, user)
    target = services()
    for _ in range(20):
        with target.write() as writer:
            models.activate(writer, models.get(writer, "ratings"), None)
    restore(target, backup_of(source))

    def ages(service):
        histories, trained = service.mirror.feedback.histories, only_version(service).revision
        return [histories.changed_at(key) - trained for key in range(1, 5)]

    assert ages(target) == ages(source) == [0, 2, 3, 4]
    assert target.mirror.users.accounts() == source.mirror.users.accounts()


def test_a_version_that_cannot_be_read_is_trained_again(source, services):
    with source.write() as writer:
        models.activate(writer, models.get(writer, "ratings"), 1)
    source.shelf.remove([only_version(source).snapshot])
    target = services()
    assert restore(target, backup_of(source))["ratings"] == 2
    with target.database.read() as reader:
        assert [(job.kind, job.model) for job in jobs.open_jobs(reader)] == [("train", "ratings")]


LATER_MIGRATION = """
from alembic import op

revision, down_revision = "later", {head!r}


def upgrade():
    op.execute("UPDATE ratings SET value = value + 1")
"""


def test_an_older_backup_passes_through_later_migrations(source, services, tmp_path, monkeypatch):
    backup = backup_of(source)
    head = json.loads(zipfile.ZipFile(io.BytesIO(backup)).read("manifest.json"))["schema_revision"]
    later = shutil.copytree(files("app.migrations"), tmp_path / "migrations")
    (later / "versions" / "later.py").write_text(LATER_MIGRATION.format(head=head))
    monkeypatch.setattr(migrating, "files", lambda _: later)
    target = services()
    restore(target, backup)
    assert target.mirror.feedback.histories.everything()["value"].tolist() == [5, 5]


def assert_untouched(service):
    with service.database.read() as reader:
        assert (reader.state.revision, len(models.all_models(reader))) == (0, 2)
        assert not feedback.list_rows(reader, "ratings", feedback.Selector(), None)
    assert not [*service.shelf.folder.glob("*"), *service.settings.upload_dir.glob("*")]


def with_manifest(**fields):
    return lambda _, manifest: manifest.update(fields)


def with_ratings(text):
    return lambda members, _: members.update({"tables/ratings.jsonl": text})


def without(part):
    return lambda members, _: members.pop(next(name for name in members if part in name))


def with_path_for_file(members, manifest):
    for name, file_names in manifest["snapshots"].items():
        file_names.append("../outside.npy")
        members[f"snapshots/{name}/../outside.npy"] = b""


def test_a_backup_that_is_not_whole_or_is_too_new_stores_nothing(source, services):
    backup, target = backup_of(source), services()
    row = b"[1,1,4.0,null,1,1]\n"
    changes = [
        ("newer Penchant", with_manifest(format=2, tables="laid out anew")),
        ("newer Penchant", with_manifest(release="1000.0")),
        ("newer Penchant", with_manifest(schema_revision="9999")),
        ("its tables", with_manifest(tables={})),
        ("its state", with_manifest(tables={"state": {"columns": [], "rows": 0}})),
        ("wrong number of rows", with_ratings(row)),
        ("not valid", with_ratings(row * 2)),
        ("not valid", with_ratings(row + b'[2,1,"four",null,2,1]\n')),
        ("ratings.jsonl cannot be read", with_ratings(row + b"[2,1,")),
        ("users.jsonl cannot be read", without("users")),
        ("0.npy cannot be read", without("0.npy")),
        ("manifest.json cannot be read", with_path_for_file),
    ]
    files = [(cause, rewritten(backup, change)) for cause, change in changes]
    files += [("cut short", backup[:end]) for end in (10, len(backup) // 2, len(backup) - 1)]
    flipped = bytearray(backup)
    flipped[500] ^= 1
    for cause, file in [*files, ("0.npy cannot be read", flipped)]:
        with pytest.raises(InvalidInputError, match=cause):
            restore(target, file)
        assert_untouched(target)
    assert restore(target, backup)["versions"] == 1


def test_a_snapshots_name_is_never_a_path(source, services):
    def rename(members, manifest):
        (old,) = manifest["snapshots"]
        manifest["snapshots"] = {"../kept": manifest["snapshots"][old]}
        for name in list(members):
            members[name.replace(old, "../kept")] = members[name].replace(old.encode(), b"../kept")

    target = services()
    restore(target, rewritten(backup_of(source), rename))
    assert only_version(target).snapshot.isalnum()
    assert len(target.shelf.load(only_version(target).snapshot)) == 1_000
    assert not (target.settings.data_dir / "kept").exists()


def test_a_restore_stopped_at_its_last_step_stores_nothing(source, services, database_url):
    backup, steps = backup_of(source), []
    restore(services(), backup, lambda: steps.append(None))

    def check():
        steps.pop()
        if not steps:
            raise InterruptedError

    target = services(database_url)
    with pytest.raises(InterruptedError):
        restore(target, backup, check)
    assert_untouched(target)


def test_data_that_arrives_during_a_restore_is_kept(source, services):
    target, early = services(), ["zoe"]
    with pytest.raises(ConflictError, match="never held any data"):
        restore(target, backup_of(source), lambda: early and rate(target, early.pop()))
    assert target.mirror.users.accounts() == [(1, "zoe")]


def test_a_backup_given_up_halfway_leaves_no_reader_in_the_past(services):
    service = services()
    rate(service, *map(str, range(12_000)))
    chunks = make_backup(service, 0, lambda: None)
    next(chunk for chunk in chunks if b"tables/ratings" in chunk)
    # As when the client leaves: the error's traceback keeps the cursor from being collected.
    with pytest.raises(InterruptedError) as _kept:
        chunks.throw(InterruptedError)
    rate(service, "late")
    # The pool hands its connections out in turn.
    for _ in range(3):
        with service.database.read() as reader:
            assert reader.state.last_user == 12_001
