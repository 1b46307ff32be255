"""Clearing away old jobs, and files that nothing refers to."""

import time

from app.data.timestamps import DAY, MICROSECONDS
from app.db import jobs, versions
from app.files.uploads import Upload
from app.snapshots.shelf import modified_before
from app.worker.workshop import Workshop

_KEPT_DAYS = 7
# Younger files may belong to work that has yet to be recorded.
_ORPHAN_SECONDS = 900


def sweep(shop: Workshop) -> None:
    now = time.time()
    old_snapshots = shop.shelf.names_before(now - _ORPHAN_SECONDS)
    with shop.database.write() as writer:
        jobs.forget_ended_before(writer, int(now - _KEPT_DAYS * DAY) * MICROSECONDS)
        in_use = versions.snapshots_in_use(writer)
        imports = {job.payload["upload"]: job for job in jobs.list_jobs(writer, kind="import")}
    shop.shelf.remove(old_snapshots - in_use)
    for path in list(shop.settings.upload_dir.glob("[0-9a-f]" * 32 + "*")):
        upload = Upload(path.parent, path.name.partition(".")[0])
        job = imports.get(upload.name)
        if job.ended if job else modified_before(path, now - _ORPHAN_SECONDS):
            upload.discard()
            if job is None:
                path.unlink(missing_ok=True)
    shop.database.empty_log()
