import numpy as np
import pytest

from app.data.event_types import EventType, EventTypes
from app.data.feedback import NO_FEEDBACK, RATING
from app.data.scale import ScalePolicy
from app.data.timestamps import DAY
from app.limits import MAGNITUDE
from tests.support.generated import START, feedback

TYPES = EventTypes(
    [
        EventType("view", hide_days=0),
        EventType("purchase", weight=10, hide_days=30),
        EventType("dismiss", weight=5, hide_days=0),
        EventType("watch", min_value=60),
    ]
)
VIEW, PURCHASE, DISMISS, WATCH = TYPES.keys.values()
STARS = ScalePolicy(bounds=(1, 5)).for_ratings(np.empty(0, np.float32))


def one_pair(rows, times=START):
    kinds, values = zip(*rows, strict=True)
    return feedback(1, [1] * len(rows), values, times, kinds)


def strength(rows, overrides=None):
    return TYPES.liked_pairs(one_pair(rows), STARS, overrides or {})["value"].tolist()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(VIEW, 1), (VIEW, 2), (PURCHASE, 1)], [13]),
        ([(RATING, 3)], [1]),
        ([(RATING, 4)], [1.5]),
        ([(RATING, 5), (VIEW, 1)], [3]),
        ([(RATING, 2), (PURCHASE, 100)], []),
        ([(DISMISS, 1), (PURCHASE, 100), (RATING, 5)], []),
        ([(WATCH, 59), (WATCH, 60)], [60]),
        ([(WATCH, 59)], []),
        ([(VIEW, 0)], []),
        ([(TYPES.unlisted, 2)], [2]),
        ([(PURCHASE, MAGNITUDE)], [np.float32(MAGNITUDE)]),
    ],
)
def test_the_strength_of_a_pair(rows, expected):
    assert strength(rows) == expected


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"purchase": 1, "*": 0}, [1]),
        ({"rating": 3}, [17]),
        ({"view": 0, "unheard_of": 9}, [12]),
        ({"*": 0}, []),
    ],
)
def test_a_model_overrides_the_weights(overrides, expected):
    assert strength([(RATING, 5), (VIEW, 1), (PURCHASE, 1)], overrides) == expected


def test_a_pair_is_as_recent_as_its_latest_row_that_counts():
    rows = one_pair([(PURCHASE, 1)] * 3 + [(VIEW, 1)], [20, 10, np.nan, 30])
    (pair,) = TYPES.liked_pairs(rows, STARS, {"view": 0})
    assert (pair["time"], pair["arrival"]) == (20, 2)


def test_pairs_are_summed_apart_and_the_rows_are_left_alone():
    rows = feedback([1, 1, 1, 2], [1, 1, 2, 1], [1, 2, 4, 8], START, VIEW)
    before = rows.copy()
    pairs = TYPES.liked_pairs(rows, STARS, {"view": 2})
    assert pairs[["user", "item", "value"]].tolist() == [(1, 1, 6), (1, 2, 8), (2, 1, 16)]
    assert rows.tolist() == before.tolist()
    assert len(TYPES.liked_pairs(NO_FEEDBACK, STARS, {})) == 0


@pytest.mark.parametrize(
    ("row", "age_days", "hidden", "hidden_among_seen"),
    [
        ((RATING, -5), 9999, True, False),
        ((VIEW, 1), 0, False, False),
        ((PURCHASE, 1), 29, True, False),
        ((PURCHASE, 1), 30, False, False),
        ((PURCHASE, 1), np.nan, True, False),
        ((DISMISS, 1), 9999, True, True),
        ((WATCH, 59), 0, False, False),
        ((WATCH, 60), 9999, True, False),
        ((TYPES.unlisted, 1), 9999, True, False),
    ],
)
def test_what_hides_an_item(row, age_days, hidden, hidden_among_seen):
    asked = one_pair([row]), START + age_days * DAY, np.array([-1, 7])
    assert TYPES.hidden(*asked).tolist() == [7] * hidden
    assert TYPES.hidden(*asked, include_seen=True).tolist() == [7] * hidden_among_seen
