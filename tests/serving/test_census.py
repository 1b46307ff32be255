from datetime import datetime

import numpy as np
import pytest

from app.data.feedback import RATING, records
from app.serving.insights.census import Census


def census(*, time=np.nan, value=1.0, item=None):
    items = np.ones(max(np.size(time), np.size(value))) if item is None else item
    return Census.of(records(user=1, item=items, type=RATING, value=value, time=time, arrival=1))


def seconds(*instants):
    return [datetime.fromisoformat(f"{instant}Z").timestamp() for instant in instants]


@pytest.mark.parametrize(
    ("first", "last", "period", "start", "length"),
    [
        ("2024-03-06T10:30", "2024-03-06T10:40", "hour", "2024-03-06T10", 1),
        ("2024-03-06T10:30", "2024-04-05T00:00", "day", "2024-03-06T00", 31),
        # From a Sunday to a Monday.
        ("2024-03-10T23:59", "2025-03-10T00:00", "week", "2024-03-04T00", 54),
        ("1969-12-31T23:30", "1980-01-01T00:00", "month", "1969-12-01T00", 122),
        ("1900-01-01T00:00", "2200-01-01T00:00", "year", "1900-01-01T00", 301),
    ],
)
def test_the_period_suits_the_span(first, last, period, start, length):
    timeline = census(time=[*seconds(first, last), np.nan]).timeline
    counts = timeline["counts"]
    assert (timeline["period"], len(counts), timeline["undated"]) == (period, length, 1)
    assert counts[0]["start"] == f"{start}:00:00Z"
    assert counts[0]["ratings"] > 0 < counts[-1]["ratings"]
    assert sum(entry["ratings"] for entry in counts) == 2


def test_rows_without_times_make_no_timeline():
    assert census(value=[1, 2]).timeline == {"period": "day", "counts": [], "undated": 2}


def test_many_distinct_ratings_share_bars():
    values = np.random.default_rng(0).normal(size=1000).round(2).astype(np.float32)
    counts, edges = np.histogram(values.astype(np.float64), 20)
    bars = census(value=values).histogram
    assert [bar["ratings"] for bar in bars] == counts.tolist()
    assert [bar["low"] for bar in bars] == pytest.approx(edges[:-1])


def test_the_long_tail_keeps_both_ends_in_few_points():
    rows_by_item = np.array([1] * 997 + [500, 300, 203])
    tail = census(item=np.repeat(np.arange(1000), rows_by_item)).long_tail
    assert (tail["items"], tail["head"]) == (1000, 3)
    assert len(tail["points"]) <= 100
    assert tail["points"][0] == {"rank": 1, "rows": 500, "share": 0.25}
    assert tail["points"][-1] == {"rank": 1000, "rows": 1, "share": 1}
