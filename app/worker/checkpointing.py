"""A snapshot of all histories, so that processes map one copy and start without reading them."""

import time

from app.data.timestamps import DAY
from app.db import feed, leases
from app.errors import DiskFullError, UnavailableError
from app.snapshots.shelf import modified_before
from app.worker.workshop import Workshop

_CHECKPOINT_ROWS = 100_000
_CHECKPOINT_SHARE = 0.1
_CHECK_SECONDS = 2
# An attempt on a nearly full disk takes the last of the room, so it is not repeated at once.
_RETRY_SECONDS = 60


class Checkpointer:
    """It shares the workshop's feedback, so it runs between trainings, on their thread."""

    def __init__(self, shop: Workshop) -> None:
        self._shop = shop
        self._next_check = 0.0

    def renew_if_due(self) -> None:
        shop, feedback, now = self._shop, self._shop.feedback, time.time()
        if now < self._next_check:
            return
        self._next_check = now + _CHECK_SECONDS
        with shop.database.read() as reader:
            if leases.import_is_storing(reader):
                return
            feedback.catch_up(reader)
            state = reader.state
        enough = max(_CHECKPOINT_ROWS, _CHECKPOINT_SHARE * feedback.checkpoint_rows)
        # What was deleted must not linger, however quiet the service is.
        lingers = state.tombstones_changed > state.pruned and (
            state.checkpoint is None
            or modified_before(shop.shelf.folder / state.checkpoint, now - DAY)
        )
        is_lost = state.checkpoint is not None and (
            state.checkpoint == feedback.unreadable_checkpoint
            or not shop.shelf.has(state.checkpoint)
        )
        if feedback.rows_past_checkpoint > enough or lingers or is_lost:
            try:
                self._renew()
            except (OSError, UnavailableError):
                self._next_check = now + _RETRY_SECONDS
                raise

    def _renew(self) -> None:
        shop, feedback = self._shop, self._shop.feedback
        checkpoint = feedback.flatten()
        snapshot = shop.shelf.add(checkpoint)
        try:
            with shop.database.write() as writer:
                outdated = writer.state.checkpoint
                if checkpoint.revision >= writer.state.checkpoint_revision:
                    feed.record_checkpoint(writer, snapshot, checkpoint.revision)
                else:
                    outdated = snapshot
        except DiskFullError:
            shop.shelf.remove([snapshot])
            raise
        shop.shelf.remove([outdated] if outdated else [])
