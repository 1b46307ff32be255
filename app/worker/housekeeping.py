"""Checkpoints, and clearing away what is no longer needed."""

import time

from app.data.timestamps import DAY, MICROSECONDS
from app.db import feed, jobs, leases, versions
from app.serving.uploads import Upload
from app.snapshots.shelf import modified_before
from app.worker.workshop import Workshop

_CHECKPOINT_ROWS = 100_000
_CHECKPOINT_SHARE = 0.1
_CHECK_SECONDS = 2
_SWEEP_SECONDS = 60
_KEPT_DAYS = 7
# Younger files may belong to work that has yet to be recorded.
_ORPHAN_SECONDS = 900


class Housekeeper:
    """It shares the workshop's feedback, so it runs between trainings, on their thread."""

    def __init__(self, shop: Workshop) -> None:
        self._shop = shop
        self._checked_at = self._swept_at = 0.0
        self._checkpointed_at = time.time()

    def tidy(self) -> None:
        now = time.time()
        if now >= self._checked_at + _CHECK_SECONDS:
            self._checked_at = now
            self._checkpoint(now)
        if now >= self._swept_at + _SWEEP_SECONDS:
            self._swept_at = now
            self._sweep(now)

    def _checkpoint(self, now: float) -> None:
        """Save all histories, so that processes map one copy and start without reading them."""
        shop, feedback = self._shop, self._shop.feedback
        with shop.database.read() as reader:
            if leases.import_is_storing(reader):
                return
            feedback.catch_up(reader)
        enough = max(_CHECKPOINT_ROWS, _CHECKPOINT_SHARE * feedback.checkpoint_rows)
        # Daily in any case, so that erased rows do not linger.
        if feedback.rows_past_checkpoint <= (0 if now > self._checkpointed_at + DAY else enough):
            return
        checkpoint = feedback.histories.checkpoint()
        snapshot = shop.shelf.add(checkpoint)
        with shop.database.write() as writer:
            outdated = writer.state.checkpoint
            if checkpoint.revision >= writer.state.checkpoint_revision:
                feed.record_checkpoint(writer, snapshot, checkpoint.revision)
            else:
                outdated = snapshot
        shop.shelf.remove([outdated] if outdated else [])
        self._checkpointed_at = now

    def _sweep(self, now: float) -> None:
        shop = self._shop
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
