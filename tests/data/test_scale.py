import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.data.event_types import EventTypes
from app.data.feedback import RATING, records
from app.data.scale import ScalePolicy

STARS = {1: 6, 2: 11, 3: 26, 4: 35, 5: 22}


def scale_of(histogram, **declared):
    ratings = np.repeat(list(histogram), list(histogram.values())).astype(np.float32)
    return ScalePolicy(**declared).for_ratings(ratings)


@pytest.mark.parametrize(
    ("histogram", "threshold"),
    [
        (STARS, 3),
        (STARS | {660: 1}, 3),
        (STARS | {660: 5, -99: 5}, 3),
        ({0: 30, 1: 70}, 0.5),
        ({0: 90, 1: 10}, 0.5),
        ({-1: 20, 1: 80}, 0),
        (dict.fromkeys(range(11), 5), 5),
        (dict.fromkeys(range(-10, 11), 5), 0),
        (dict.fromkeys(range(0, 101, 10), 5), 50),
        ({0: 800} | dict.fromkeys(range(1, 11), 20), 5),
        ({1: 800} | dict.fromkeys(range(2, 11), 20), 5.5),
        ({}, 3),
    ],
)
def test_the_threshold_is_the_middle_of_the_usual_range(histogram, threshold):
    assert scale_of(histogram).threshold == threshold


@pytest.mark.parametrize(
    "histogram", [{4: 9, 5: 9}, {1: 9}, {0: 9}, {5: 1}, {-2: 9}, {0.1: 9}, {1: 95, 660: 5}]
)
def test_a_site_without_low_ratings_has_only_likes(histogram):
    assert np.float32(min(histogram)) >= scale_of(histogram).threshold


def test_the_inferred_bounds_hold_every_rating():
    scale = scale_of(STARS | {660: 1})
    assert (scale.low, scale.high, scale.best) == (1, 660, 5)


def test_what_is_declared_is_not_inferred():
    scale = scale_of(STARS, bounds=(0, 10))
    assert (scale.low, scale.high, scale.threshold) == (0, 10, 5)
    assert scale_of(STARS, threshold=0).threshold == 0


@given(st.lists(st.floats(-(2**39), 2**39, width=32), min_size=1), st.none() | st.integers(-9, 9))
def test_a_liking_rises_from_one_to_two(ratings, threshold):
    ratings = np.sort(np.array(ratings, np.float32))
    scale = ScalePolicy(threshold=threshold).for_ratings(ratings)
    rows = records(user=1, item=range(len(ratings)), type=RATING, value=ratings, time=0, arrival=1)
    liking = EventTypes().liked_pairs(rows, scale, {})["value"]
    assert len(liking) == (ratings >= scale.threshold).sum()
    assert (np.diff([1, *liking, 2]) >= 0).all()
    assert len(liking) or threshold is not None
