"""Everyone's current feedback: a checkpoint, and the changes since laid over it."""

from dataclasses import dataclass

import numpy as np

from app.data.feedback import NO_FEEDBACK, RATING, Feedback, in_order, of_user, overlay
from app.data.storable import storable
from app.kernels.feedback import user_starts
from app.kernels.shared.arrays import Integers, Records

# The columns of `changed_at`.
ANY_FEEDBACK, RATINGS_ONLY = range(2)


@storable
class Checkpoint:
    revision: int
    rows: Feedback
    changed_at: Integers  # per user key, the last revision that changed their history


EMPTY_CHECKPOINT = Checkpoint(0, NO_FEEDBACK, np.zeros((0, 2), np.int64))


@dataclass(frozen=True)
class Changes:
    """The tombstones, then the current rows, of all that changed up to a revision."""

    revision: int
    rows: Records
    row_revisions: Integers


class Histories:
    """One thread applies changes while any number read."""

    def __init__(self, checkpoint: Checkpoint = EMPTY_CHECKPOINT) -> None:
        self.revision = checkpoint.revision
        self._base = checkpoint
        self._starts = user_starts(checkpoint.rows)
        self._changed_at = checkpoint.changed_at.copy()
        # Oldest first, each over twice the size of the next, so a write costs O(log n).
        self._layers: tuple[Feedback, ...] = ()

    def apply(self, changes: Changes) -> None:
        if len(changes.rows):
            layers = [
                *self._layers,
                overlay(NO_FEEDBACK, in_order(changes.rows), keep_tombstones=True),
            ]
            while len(layers) > 1 and len(layers[-2]) <= 2 * len(layers[-1]):
                layers[-2:] = [overlay(layers[-2], layers[-1], keep_tombstones=True)]
            # Rows first: a reader that sees a user as changed must also see the change.
            self._layers = tuple(layers)
            self._mark_changed(changes)
        self.revision = changes.revision

    def _mark_changed(self, changes: Changes) -> None:
        users, revisions = changes.rows["user"].astype(np.intp), changes.row_revisions
        if (missing := users.max() + 1 - len(self._changed_at)) > 0:
            room = max(missing, len(self._changed_at) // 4)
            self._changed_at = np.pad(self._changed_at, ((0, room), (0, 0)))
        rated = changes.rows["type"] == RATING
        np.maximum.at(self._changed_at[:, ANY_FEEDBACK], users, revisions)
        np.maximum.at(self._changed_at[:, RATINGS_ONLY], users[rated], revisions[rated])

    def changed_at(self, user: int, scope: int = ANY_FEEDBACK) -> int:
        """The last revision that changed this user's history, or 0."""
        return self._changed_at.item(user, scope) if 0 <= user < len(self._changed_at) else 0

    def changed_since(self, revision: int, scope: int = ANY_FEEDBACK) -> Integers:
        """The keys of the users whose history has changed, latest first."""
        changed_at = self._changed_at[:, scope].copy()
        users = np.flatnonzero(changed_at > revision)
        return users[np.argsort(-changed_at[users], kind="stable")]

    def of(self, user: int) -> Feedback:
        rows, starts = NO_FEEDBACK, self._starts
        if 0 <= user < len(starts) - 1:
            rows = self._base.rows[starts.item(user) : starts.item(user + 1)]
        if self.changed_at(user) > self._base.revision:
            for layer in self._layers:
                rows = overlay(rows, of_user(layer, user))
        return rows

    def everything(self) -> Feedback:
        changes = NO_FEEDBACK
        for layer in reversed(self._layers):
            changes = overlay(layer, changes, keep_tombstones=True)
        return overlay(self._base.rows, changes)

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.revision, self.everything(), self._changed_at.copy())
