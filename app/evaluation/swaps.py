"""The signs that new rows were imported with their user and item columns swapped.

Ids are out of sight here, and where users and items have different ids a swap does little to the
held-out rows. What shows is the shape of the data.
"""

from math import isclose, log

import numpy as np

from app.data.feedback import Feedback
from app.evaluation.change import NOTABLE
from app.evaluation.probe import Extent, Probe
from app.kernels.shared.arrays import Integers

_FEWEST_ROWS, _FEWEST_ITEMS = 200, 50
# With users and items nearer in number than this, a swap does not show in their ratio.
_LEAST_SKEW = log(1.25)
# A swapped row that lands on a stored pair may be lost, so a swapped copy is not quite as large.
_SAME_SIZE = 0.15
# Counts that differ only by chance have a variance about equal to their mean.
_LEAST_DISPERSION = 4
_LEAST_CORRELATION = 0.2


def is_mirrored(probe: Probe, arrived: Feedback) -> bool:
    """Whether the new rows have about as many users per item as the old had items per user."""
    if len(arrived) < max(NOTABLE * probe.extent.rows, _FEWEST_ROWS):
        return False
    old, new = probe.extent, Extent.of(arrived)
    old_skew, new_skew = log(old.users / old.items), log(new.users / new.items)
    # A few users' sound rows can have that ratio too, but do not swell the scarcer side.
    swell = log(new.items / old.items if old_skew > 0 else new.users / old.users)
    leans = min(abs(old_skew), swell) >= _LEAST_SKEW
    return leans and abs(old_skew + new_skew) <= abs(old_skew) / 2


def is_surely_swapped(probe: Probe, mirrored: Feedback) -> bool:
    """Whether rows of a mirrored shape show a second sign as well."""
    items = probe.items.find_all(mirrored["item"])
    return (
        _is_transposed(probe.extent, Extent.of(mirrored))
        or _is_foreign(probe, mirrored, items)
        or _ignores_popularity(probe, items)
    )


def _is_transposed(old: Extent, new: Extent) -> bool:
    """The new rows are the old ones in size, with the counts of users and items exchanged."""
    sizes = ((old.rows, new.rows), (old.users, new.items), (old.items, new.users))
    return all(isclose(*pair, rel_tol=_SAME_SIZE) for pair in sizes)


def _is_foreign(probe: Probe, arrived: Feedback, items: Integers) -> bool:
    """Most new rows are by new users who touch no item that was known."""
    users = arrived["user"]
    strangers = (users > probe.extent.last_user) & ~np.isin(users, users[items >= 0])
    return bool(strangers.mean() > 0.5)


def _ignores_popularity(probe: Probe, items: Integers) -> bool:
    """The new rows fall on known items with no regard to which of them are popular."""
    touched, counts = np.unique(items[items >= 0], return_counts=True)
    support = probe.support[touched]
    if len(touched) < _FEWEST_ITEMS or support.var() < _LEAST_DISPERSION * support.mean():
        return False
    [[old_variance, covariance], [_, new_variance]] = np.cov(np.log(support), np.log(counts))
    return bool(covariance <= _LEAST_CORRELATION * np.sqrt(old_variance * new_variance))
