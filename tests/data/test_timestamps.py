import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from app.data.timestamps import Timestamp, from_microseconds, now_microseconds, to_microseconds

read = TypeAdapter(Timestamp).validate_python


@pytest.mark.parametrize(
    "written",
    [
        "2024-01-01T08:00:00+08:00",
        "2024-01-01T08:00:00 08:00",
        "2024-01-01T08:00:00.000 0800",
        "2024-01-01T00:00:00Z",
        " 2024-01-01 00:00 ",
        "2024-01-01",
        1704067200,
        1704067200.0,
        1704067200000,
        "1704067200",
        "1704067200000",
    ],
)
def test_one_instant_in_many_spellings(written):
    assert to_microseconds(read(written)) == 1_704_067_200_000_000


@pytest.mark.parametrize("written", ["", "today", "2024-02-30", True, None, [], float("nan"), 1e30])
def test_what_is_no_time_is_refused_with_an_example(written):
    with pytest.raises(ValidationError, match="Give ISO 8601"):
        read(written)


@pytest.mark.parametrize("written", ["0001-01-01T00:00:00+08:00", "1899-12-31", "2200-01-01", 1e10])
def test_an_implausible_time_is_refused(written):
    with pytest.raises(ValidationError, match="between 1900 and 2200"):
        read(written)


@given(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC)))
def test_microseconds_lose_nothing(instant):
    assert from_microseconds(to_microseconds(instant)) == instant


def test_now_is_in_microseconds():
    assert now_microseconds() / 1e6 == pytest.approx(time.time(), abs=3600)
