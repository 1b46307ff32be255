"""Everyone's current feedback: a checkpoint, and the changes since laid over it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from app.data.feedback import NO_FEEDBACK, RATING, Feedback, in_order, of_user, of_users, overlay
from app.data.storable import storable
from app.kernels.feedback import user_starts
from app.kernels.shared.arrays import Integers, Records

# The columns of `changed_at`.
ANY_FEEDBACK, RATINGS_ONLY = range(2)

_BLOCK_ROWS = 2**18
# A merge needs its layers' memory twice over, so larger ones wait for a checkpoint.
_FULL_LAYER_ROWS = 2**22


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
        self.base = checkpoint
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
            while len(layers) > 1 and _worth_merging(*layers[-2:]):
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

    def changed_at_each(self, users: Integers, scope: int) -> Integers:
        changed_at, found = self._changed_at, np.zeros(len(users), np.int64)
        known = (users >= 0) & (users < len(changed_at))
        found[known] = changed_at[users[known], scope]
        return found

    def changed_since(self, revision: int, scope: int = ANY_FEEDBACK) -> Integers:
        """The keys of the users whose history has changed, latest first."""
        changed_at = self._changed_at[:, scope].copy()
        users = np.flatnonzero(changed_at > revision)
        return users[np.argsort(-changed_at[users], kind="stable")]

    def of(self, user: int) -> Feedback:
        rows, starts = NO_FEEDBACK, self._starts
        if 0 <= user < len(starts) - 1:
            rows = self.base.rows[starts.item(user) : starts.item(user + 1)]
        if self._layers and self.changed_at(user) > self.base.revision:
            for layer in self._layers:
                rows = overlay(rows, of_user(layer, user))
        return rows

    @property
    def rows_to_gather(self) -> int:
        """About how many rows `everything` would copy: none while the base is all that there is."""
        return len(self.base.rows) + sum(map(len, self._layers)) if self._layers else 0

    def everything(self) -> Feedback:
        return overlay(self.base.rows, _flattened(self._layers))

    def blocks(self) -> Iterator[Feedback]:
        """`everything`, for a range of users at a time."""
        return starmap(overlay, self.overlays())

    def overlays(self) -> Iterator[tuple[Feedback, Feedback]]:
        """For each range of users: the base's rows, and the rows and tombstones over them."""
        parts = self.base.rows, *self._layers
        last_user = max((int(part["user"][-1]) for part in parts if len(part)), default=0)
        step = 1 + last_user * _BLOCK_ROWS // max(sum(map(len, parts)), 1)
        for first in range(0, last_user + 1, step):
            older, *newer = (of_users(part, first, first + step) for part in parts)
            yield older, _flattened(newer)

    def checkpoint(self, rows: Feedback) -> Checkpoint:
        """`rows` are `everything`, wherever the caller has gathered it."""
        return Checkpoint(self.revision, rows, self._changed_at.copy())


def _worth_merging(older: Feedback, newer: Feedback) -> bool:
    return len(older) <= min(2 * len(newer), _FULL_LAYER_ROWS)


def _flattened(layers: Sequence[Feedback]) -> Feedback:
    changes = NO_FEEDBACK
    for layer in reversed(layers):
        changes = overlay(layer, changes, keep_tombstones=True)
    return changes
