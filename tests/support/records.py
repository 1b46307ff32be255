"""Arbitrary feedback records, from so few values that they often collide."""

import numpy as np
from hypothesis import strategies as st

from app.data.feedback import RATING, RECORD


def any_rows(*, tombstones=False):
    """Unsorted records, in which one identity may appear several times."""
    row = st.tuples(
        st.integers(1, 4),
        st.integers(1, 4),
        st.integers(RATING, 2),
        st.sampled_from([0, 1, 2.5, 5] + [np.nan] * 2 * tombstones),
        st.sampled_from([np.nan, 1, 2, 3, 9]),
        st.integers(1, 4),
    )
    return st.lists(row, max_size=25).map(lambda rows: np.array(rows, RECORD))


def as_dict(rows):
    """The last record of each identity: a pair has one rating, and an event per arrival."""
    return {
        (int(row["user"]), int(row["item"]), int(row["arrival"]) if row["type"] else -1): row
        for row in rows
    }
