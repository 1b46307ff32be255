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
    # Files go before anything is written, which on a full disk may need their room.
    with shop.database.read() as reader:
        in_use = versions.snapshots_in_use(reader)
        imports = {job.payload["upload"]: job for job in jobs.list_jobs(reader, kind="import")}
    shop.shelf.remove(old_snapshots - in_use)
    for path in list(shop.settings.upload_dir.glob("[0-9a-f]" * 32 + "*")):
        upload = Upload(path.parent, path.name.partition(".")[0])
        job = imports.get(upload.name)
        is_old = modified_before(path, now - _ORPHAN_SECONDS)
        if job.ended if job else is_old:
            upload.discard()
            if is_old and not (job and path == upload.rejects):
                path.unlink(missing_ok=True)
    with shop.database.write() as writer:
        jobs.forget_ended_before(writer, int(now - _KEPT_DAYS * DAY) * MICROSECONDS)
    shop.database.empty_log()
