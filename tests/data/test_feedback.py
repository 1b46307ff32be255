import numpy as np

from app.data.feedback import RATING, by_pair, of_user, ratings_in
from tests.support.generated import EVENT, feedback

ROWS = feedback(
    users=[2, 1, 1, 1, 1],
    items=[1, 2, 2, 2, 1],
    values=[10, 11, 12, 13, 14],
    times=[np.nan, 5, np.nan, 3, 1],
    kind=[RATING, EVENT, EVENT, RATING, EVENT],
)


def test_rows_sort_by_pair_with_its_rating_before_its_events():
    assert ROWS["value"].tolist() == [14, 13, 11, 12, 10]


def test_parts_of_feedback():
    assert ratings_in(ROWS)["value"].tolist() == [13, 10]
    assert [len(of_user(ROWS, user)) for user in (-1, 0, 1, 2, 3)] == [0, 0, 4, 1, 0]


def test_a_pair_takes_its_latest_known_time_and_arrival():
    pairs, starts = by_pair(ROWS)
    np.testing.assert_array_equal(pairs["time"], [1, 5, np.nan])
    assert (pairs["arrival"].tolist(), starts.tolist()) == ([4, 3, 0], [0, 1, 4])
