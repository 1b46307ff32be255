"""Everyone's feedback in memory, kept up with the change feed. Workers use it too."""

import numpy as np
import structlog

from app.data.event_types import EventTypes
from app.data.feedback import NO_FEEDBACK, RECORD
from app.data.histories import Checkpoint, Histories
from app.db import feed
from app.db.event_types import read_types
from app.db.transaction import Reader, State
from app.errors import SnapshotError
from app.snapshots.shelf import Shelf

log = structlog.get_logger()

_ROWS_IN_MEMORY = 2**24


class FeedbackMirror:
    """Read `histories` before `types`, which then cover every row."""

    def __init__(self, shelf: Shelf) -> None:
        self.types = EventTypes()
        self.histories = Histories()
        self.checkpoint_rows = self.rows_past_checkpoint = 0
        self.unreadable_checkpoint: str | None = None
        self._shelf = shelf
        self._checkpoint: str | None = None
        self._types_changed = -1

    def catch_up(self, reader: Reader) -> None:
        state = reader.state
        if state.types_changed != self._types_changed:
            self.types = read_types(reader)
            self._types_changed = state.types_changed
        histories, rows = self.histories, self.rows_past_checkpoint
        if state.checkpoint != self._checkpoint or histories.revision < state.pruned:
            histories, rows = self._start_afresh(state), 0
        for changes in feed.changes_since(reader, histories.revision):
            histories.apply(changes)
            rows += len(changes.rows)
        self.histories, self.rows_past_checkpoint = histories, rows
        self._checkpoint = state.checkpoint

    def flatten(self) -> Checkpoint:
        """Go on from one array of all rows, so that none is held twice. Only for a lone reader."""
        histories, large = self.histories, self.histories.rows_to_gather > _ROWS_IN_MEMORY
        rows = self._shelf.spill(histories.blocks(), RECORD) if large else histories.everything()
        self.histories = Histories(histories.checkpoint(rows))
        return self.histories.base

    def _start_afresh(self, state: State) -> Histories:
        if state.checkpoint is not None:
            try:
                checkpoint = self._shelf.load(state.checkpoint)
                self.checkpoint_rows = len(checkpoint.rows)
                return Histories(checkpoint)
            except SnapshotError as error:
                log.warning("Reading all feedback from the database", cause=str(error))
                self.unreadable_checkpoint = state.checkpoint
        # The pruned tombstones could have been anyone's.
        changed_at = np.full((state.last_user + 1, 2), state.pruned)
        return Histories(Checkpoint(0, NO_FEEDBACK, changed_at))
