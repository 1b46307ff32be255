"""Restores a backup: all of it is checked and put in place, and then one commit makes it count."""

import uuid
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import structlog

from app.answers import Restored
from app.data.histories import Checkpoint
from app.data.timestamps import iso_time, to_microseconds
from app.db import adopting, versions
from app.db.database import Database
from app.db.staging import MisfitError, stage_tables
from app.errors import ConflictError, SnapshotError
from app.serving.backups.archive import Manifest
from app.serving.backups.reading import Backup, DamagedError
from app.serving.service import Service
from app.snapshots.shelf import Shelf

log = structlog.get_logger()


def restore_backup(
    service: Service, file: Path, scratch: Path, check: Callable[[], None]
) -> Restored:
    """`check` may raise to stop the work, which then stores nothing."""
    private = service.settings.model_copy(update={"data_dir": scratch, "database_url": None})
    with closing(Backup(file)) as backup, closing(Database(private)) as staging:
        manifest = backup.read_manifest()
        try:
            stage_tables(staging, manifest.schema_revision, backup.dumps(manifest), check)
        except MisfitError as misfit:
            raise DamagedError(misfit) from misfit
        revision = _put_in_place(service, backup, manifest, staging, check)
    service.models.refresh()
    rows = {name: entry.rows for name, entry in manifest.tables.items()}
    return {
        "created_at": iso_time(to_microseconds(manifest.created_at)),
        "release": manifest.release,
        "ratings": rows["ratings"],
        "events": rows["events"],
        "items": rows["items"],
        "models": rows["models"],
        "versions": rows["versions"],
        "keys": rows["api_keys"],
        "revision": revision,
    }


def _put_in_place(
    service: Service,
    backup: Backup,
    manifest: Manifest,
    staging: Database,
    check: Callable[[], None],
) -> int:
    shelf, checkpoint = service.shelf, None
    with staging.write() as staged:
        # No name from the archive reaches the shelf, nor a row from which the shelf would take it.
        names = {name: uuid.uuid4().hex for name in versions.snapshots_in_use(staged)}
        adopting.rename_snapshots(staged, names)
        old_checkpoint = staged.state.checkpoint
    unwanted = list(names.values())
    try:
        for name, new_name in names.items():
            check()
            backup.extract_snapshot(manifest, name, shelf.folder / new_name)
        with service.database.read() as reader:
            offset = reader.state.revision
        if old_checkpoint and (checkpoint := _raised(shelf, names[old_checkpoint], offset)):
            unwanted.append(checkpoint)
        with staging.read() as source, service.write() as writer:
            adopting.require_empty(writer)
            if writer.state.revision != offset:
                raise ConflictError("The service was changed during the restore. Try again")
            adopting.adopt(writer, source, checkpoint, check)
            # A commit that seems to fail may have happened, so the rest is left to the sweep.
            unwanted = [names[old_checkpoint]] if old_checkpoint else []
    finally:
        shelf.remove(unwanted)
    return writer.state.revision


def _raised(shelf: Shelf, name: str, offset: int) -> str | None:
    """A copy of the checkpoint, whose revisions are raised as those of the rows are."""
    try:
        old = shelf.load(name)
    except SnapshotError as error:
        log.warning("Restoring without a checkpoint", cause=str(error))
        return None
    changed_at = np.where(old.changed_at > 0, old.changed_at + offset, 0)
    return shelf.add(Checkpoint(old.revision + offset, old.rows, changed_at))
