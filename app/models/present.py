"""Where a log ends in time, whatever a stray future date says."""

from typing import Literal

import numpy as np

from app.data.timestamps import DAY
from app.kernels.shared.arrays import Doubles

_SHARE_BEFORE_PRESENT = 0.999
# On small data a quantile rests on the very last rows, so strays are also known by their distance.
_STRAY_GAP = 365 * DAY
_FEW_ROWS = 3


def credible_times(times: Doubles) -> Doubles:
    """The known times, less a few that lie over a year after all the rest."""
    known: Doubles = times[~np.isnan(times)]
    few = max(int((1 - _SHARE_BEFORE_PRESENT) * len(known)), _FEW_ROWS)
    suspects = min(few, (len(known) - 1) // 2)
    if suspects <= 0:
        return known
    latest = np.sort(np.partition(known, -suspects - 1)[-suspects - 1 :])
    before_gaps = latest[:-1][np.diff(latest) > _STRAY_GAP]
    return known[known <= before_gaps[0]] if len(before_gaps) else known


def present_of(times: Doubles, method: Literal["lower", "linear"] = "lower") -> float | None:
    """The time that nearly all rows lie before; None if no row has one."""
    known = credible_times(times)
    return float(np.quantile(known, _SHARE_BEFORE_PRESENT, method=method)) if len(known) else None
