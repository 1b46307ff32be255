"""Draws made from keys alone, so that they stay the same as the data grows."""

import numpy as np

from app.data.feedback import Feedback, pair_codes, select
from app.kernels.shared.arrays import Doubles, Integers, Mask


def lots(keys: Integers) -> Doubles:
    """A number from 0 to 1 for each key, by SplitMix64's mixing function."""
    mixed = keys.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> shift) * np.uint64(factor)
    return (mixed >> 11) / 2**53


def users_in(rows: Feedback) -> tuple[Integers, Integers]:
    """The users' keys, and how many rows each has."""
    users, counts = np.unique(rows["user"], return_counts=True)
    return users.astype(np.int64), counts


def of_some_users(rows: Feedback, max_users: int | None, max_rows: float = np.inf) -> Feedback:
    """All the rows of the users with the lowest lots; the last may pass `max_rows`."""
    users, counts = users_in(rows)
    order = np.argsort(lots(users))[:max_users]
    chosen = np.zeros(len(users), np.bool_)
    chosen[order] = np.cumsum(counts[order]) - counts[order] < max_rows
    return select(rows, np.repeat(chosen, counts))


def some_pairs(rows: Feedback, about: int) -> Feedback:
    """One row of each of about so many pairs. Every pair has the same chance."""
    codes = pair_codes(rows)
    firsts = np.diff(codes, prepend=-1) != 0
    return rows.compress(firsts & (lots(codes) * np.count_nonzero(firsts) < about))


def shares_pair(rows: Feedback, others: Feedback) -> Mask:
    """Which rows are of a pair that `others` has too."""
    if len(others) == 0:
        return np.zeros(len(rows), np.bool_)
    codes, known = pair_codes(rows), pair_codes(others)
    return known.take(known.searchsorted(codes), mode="clip") == codes
