"""Clearing away old jobs, and files that nothing refers to."""

import time
from collections.abc import Mapping
from pathlib import Path

from app.data.timestamps import DAY, MICROSECONDS
from app.db import jobs, versions
from app.db.jobs import Job
from app.files.uploads import Upload
from app.snapshots.shelf import modified_before
from app.worker.workshop import Workshop

_KEPT_DAYS = 7
# Younger files may belong to work that has yet to be recorded.
_ORPHAN_SECONDS = 900


def sweep(shop: Workshop) -> None:
    now = time.time()
    old_snapshots = shop.shelf.names_before(now - _ORPHAN_SECONDS)
    # Taking a turn waits for a restore to record its snapshots. It writes nothing yet, which on
    # a full disk may need the room of these files.
    with shop.database.write() as reader:
        in_use = versions.snapshots_in_use(reader)
        imports = {job.payload["upload"]: job for job in jobs.list_jobs(reader, kind="import")}
    shop.shelf.remove(old_snapshots - in_use)
    _sweep_uploads(shop.settings.upload_dir, imports, now)
    with shop.database.write() as writer:
        jobs.forget_ended_before(writer, int(now - _KEPT_DAYS * DAY) * MICROSECONDS)
    shop.database.empty_log()


def _sweep_uploads(folder: Path, imports: Mapping[str, Job], now: float) -> None:
    for path in list(folder.glob("[0-9a-f]" * 32 + "*")):
        upload = Upload(folder, path.name.partition(".")[0])
        job, is_old = imports.get(upload.name), modified_before(path, now - _ORPHAN_SECONDS)
        is_abandoned = job.ended if job else is_old
        is_kept = job is not None and path == upload.rejects
        if is_abandoned:
            upload.discard()
            if is_old and not is_kept:
                path.unlink(missing_ok=True)
