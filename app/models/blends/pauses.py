"""How long a user has been away, which decides whether their latest items still say much."""

from bisect import bisect
from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np

from app.data.interactions import Interactions
from app.data.storable import storable
from app.data.timestamps import DAY
from app.kernels.shared.arrays import Doubles, Mask
from app.models.blends.holdout import Holdout
from app.models.context import Context

PAUSES = ("unknown", "under_an_hour", "under_a_month", "longer")
UNKNOWN = 0
_ENDS = (DAY / 24, 30 * DAY)

# Stands for NaN, which a model may not hold.
_NEVER = float(np.finfo(np.float64).min)
_ARCHIVED_AFTER = 365 * DAY

# Of a sample of the users, up to this share are held out from their last long pause on.
_SAMPLED_USERS = 20_000
_RETURNING_SHARE = 0.1


@storable
class Clock:
    latest: Doubles  # the time of each user's latest row
    end: float  # the latest of them all

    @classmethod
    def of(cls, data: Interactions) -> "Clock":
        latest, active = np.full(data.n_users, _NEVER), data.user_counts > 0
        latest[active] = np.fmax(
            np.fmax.reduceat(data.times, data.by_user.starts[:-1][active]), _NEVER
        )
        return cls(latest, float(latest.max()))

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


def hold_out_returns(data: Interactions, context: Context) -> Holdout:
    """Split the way the blend will be judged, making sure that some users return from afar.

    A cut through each user's latest rows mostly falls inside a visit, which alone would leave
    nothing from which to learn what people want after a long pause.
    """
    split = context.split.inner()
    (held_out,) = split.test_masks(data)
    if split.method == "recent" and data.has_times:
        users = np.random.default_rng(split.seed).permutation(data.n_users)[:_SAMPLED_USERS]
        wanted = int(_RETURNING_SHARE * len(users))
        for span in map(data.by_user.span, users.tolist()):
            if wanted and (returned := _since_last_long_pause(data.times[span])) is not None:
                held_out[span] = returned
                wanted -= 1
    return Holdout(data.select(~held_out), data.select(held_out))


def _since_last_long_pause(times: Doubles) -> Mask | None:
    ordered = np.sort(times)
    before_pauses = ordered[:-1][np.diff(ordered) >= _ENDS[-1]]
    return times > before_pauses[-1] if len(before_pauses) else None
