"""Exact counts of all feedback, in a time that grows only with what changed since a checkpoint."""

import time
from collections import Counter
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from app.data.feedback import RATING, Feedback, as_written, replaced_in, select
from app.data.histories import Checkpoint, Histories
from app.data.timestamps import DAY, HOUR


@dataclass
class Tally:
    horizon: float  # a row after this time is in the future
    by_rating: Counter[float] = field(default_factory=Counter)
    by_type: Counter[int] = field(default_factory=Counter)
    in_the_future: int = 0

    def add(self, rows: Feedback, sign: int = 1) -> None:
        rows = select(rows, ~np.isnan(rows["value"]))
        ratings, counts = np.unique(rows["value"][rows["type"] == RATING], return_counts=True)
        self.by_rating.update(dict(zip(as_written(ratings), (sign * counts).tolist(), strict=True)))
        self.by_type.update(dict(enumerate((sign * np.bincount(rows["type"])).tolist())))
        self.in_the_future += sign * int((rows["time"] > self.horizon).sum())

    def without_zeros(self) -> "Tally":
        """A copy."""
        return Tally(self.horizon, +self.by_rating, +self.by_type, self.in_the_future)


_by_checkpoint = WeakKeyDictionary[Checkpoint, Tally]()


def count_feedback(histories: Histories) -> Tally:
    # Clocks differ, so the future starts tomorrow. Whole hours let a checkpoint's count last.
    horizon = time.time() // HOUR * HOUR + DAY
    if (kept := _by_checkpoint.get(histories.base)) is None or kept.horizon != horizon:
        kept = Tally(horizon)
        for rows in Histories(histories.base).blocks():
            kept.add(rows)
        _by_checkpoint[histories.base] = kept
    tally = kept.without_zeros()
    for older, newer in histories.overlays():
        tally.add(replaced_in(older, newer), -1)
        tally.add(newer)
    return tally.without_zeros()
