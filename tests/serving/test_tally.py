import time
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.data.feedback import RATING
from app.data.histories import Changes, Histories
from app.data.timestamps import DAY
from app.serving.insights.tally import count_feedback
from tests.support.generated import feedback
from tests.support.records import any_rows


def apply(histories, rows):
    revision = histories.revision + 1
    histories.apply(Changes(revision, rows, np.full(len(rows), revision)))


@given(st.lists(st.tuples(any_rows(tombstones=True), st.booleans()), max_size=8))
def test_counts_are_those_of_the_rows_that_are_left(steps):
    histories = Histories()
    for rows, restarts in steps:
        apply(histories, rows)
        if restarts:
            histories = Histories(histories.checkpoint(histories.everything()))
        left, tally = histories.everything(), count_feedback(histories)
        ratings = left["value"][left["type"] == RATING]
        assert dict(tally.by_type) == Counter(left["type"].tolist())
        assert dict(tally.by_rating) == Counter(float(str(rating)) for rating in ratings)


def test_a_corrected_row_is_no_longer_in_the_future():
    histories, rows = Histories(), feedback([1, 2], [1, 1], [0.1, 0.1])
    rows["time"] = time.time() + 2 * DAY
    apply(histories, rows)
    histories = Histories(histories.checkpoint(histories.everything()))
    assert count_feedback(histories).in_the_future == 2
    rows["time"] = time.time()
    apply(histories, rows[:1])
    tally = count_feedback(histories)
    assert (tally.in_the_future, tally.by_rating) == (1, {0.1: 2})
