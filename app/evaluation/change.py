"""How the data has changed since a probe was taken."""

from functools import cached_property

import numpy as np

from app.data.feedback import Feedback, select
from app.evaluation.probe import Probe
from app.evaluation.sampling import shares_pair, users_in
from app.kernels.shared.arrays import Integers, Mask

# Each is a share, or a multiple, of the rows that there were.
NOTABLE = 0.1
_OUTGROWN_BY_LATER_ROWS, _OUTGROWN_BY_ANY_ROWS = 3, 10
_DWARFED_BY_ANY_ROWS = 100


class Change:
    def __init__(self, probe: Probe, rows: Feedback) -> None:
        self._probe, self._then = probe, probe.extent
        self._rows = rows
        self._present = -np.inf if self._then.present is None else self._then.present
        self.arrived = select(rows, self.is_new(rows))
        self._notable = NOTABLE * self._then.rows

    def is_new(self, rows: Feedback) -> Mask:
        return rows["arrival"] > self._then.last_arrival

    @cached_property
    def _later(self) -> int:
        """How many new rows are dated after the old ones."""
        return int(np.count_nonzero(self.arrived["time"] > self._present))

    @cached_property
    def erased_users(self) -> Integers:
        """The probe's users who have lost a probed pair."""
        rows = self._probe.rows
        return users_in(rows.compress(~shares_pair(rows, self._rows)))[0]

    @cached_property
    def active_users(self) -> Integers:
        """The users with a new row that may come after their old ones."""
        backdated = self.arrived["time"] <= self._present
        return users_in(self.arrived.compress(~backdated))[0]

    @property
    def shrunk(self) -> bool:
        """Much was erased, so that any model would do worse."""
        return bool(np.mean(~shares_pair(self._probe.census, self._rows)) > NOTABLE)

    @property
    def outgrown(self) -> bool:
        """The old rows are now too small a part of the data to speak for it."""
        return self.superseded or len(self.arrived) >= _OUTGROWN_BY_ANY_ROWS * self._then.rows

    @property
    def superseded(self) -> bool:
        """Outgrown by rows that do not carry old dates, as a re-import would."""
        undated = int(np.count_nonzero(np.isnan(self.arrived["time"])))
        return (
            self._later >= _OUTGROWN_BY_LATER_ROWS * self._then.rows
            or self._later + undated >= _OUTGROWN_BY_ANY_ROWS * self._then.rows
        )

    @property
    def dwarfed(self) -> bool:
        """The old rows are so few that even new ones that look unsound must prevail."""
        return len(self.arrived) >= _DWARFED_BY_ANY_ROWS * self._then.rows

    @property
    def moved_on(self) -> bool:
        """Much is new, and most of it is from a later time, when tastes may be others."""
        return self._later >= max(self._notable, len(self.arrived) / 2)
