"""How long a user has been away, which decides whether their latest items still say much."""

from bisect import bisect
from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np

from app.data.interactions import Interactions
from app.data.storable import storable
from app.data.timestamps import DAY, HOUR
from app.kernels.shared.arrays import Doubles
from app.models.present import credible_times

PAUSES = ("unknown", "under_an_hour", "under_a_month", "longer")
UNKNOWN = 0
LONG_PAUSE = 30 * DAY
_ENDS = (HOUR, LONG_PAUSE)

# Stands for NaN, which a model may not hold.
_NEVER = float(np.finfo(np.float64).min)
_ARCHIVED_AFTER = 365 * DAY


@storable
class Clock:
    latest: Doubles  # the time of each user's latest row
    end: float  # the latest of them all, stray future dates aside

    @classmethod
    def of(cls, data: Interactions) -> "Clock":
        latest, active = np.full(data.n_users, _NEVER), data.user_counts > 0
        latest[active] = np.fmax(
            np.fmax.reduceat(data.times, data.by_user.starts[:-1][active]), _NEVER
        )
        return cls(latest, latest_of(credible_times(data.times)))

    def pause(self, latest: float, time: float) -> int:
        """The place in PAUSES of a wait from `latest` until `time`.

        A log that ended over a year ago is an archive. The wait since then is the log's age, not
        the user's absence, and no held-out row shows what follows it.
        """
        archived = latest <= self.end < time - _ARCHIVED_AFTER
        if archived or latest == _NEVER or isnan(time):
            return UNKNOWN
        return 1 + bisect(_ENDS, time - latest)


def latest_of(times: Doubles) -> float:
    return float(np.fmax.reduce(times, initial=_NEVER))


def by_pause(values: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(PAUSES, values, strict=True))
