import numpy as np
import pytest

from app.data.timestamps import DAY
from app.models.blends.pauses import Clock
from app.models.present import credible_times, present_of
from tests.support.generated import EVENT, START, feedback, matrix
from tests.support.trials import fit


def events(times):
    return matrix(feedback(np.arange(len(times)), np.zeros(len(times), int), 1, times, EVENT))


@pytest.mark.parametrize("size", [2, 20, 900, 5000])
def test_a_stray_future_date_changes_nothing(size):
    times = START + np.linspace(0, 30 * DAY, size)
    with_stray = np.append(times, [4e9, np.nan])
    assert np.array_equal(credible_times(with_stray), times)
    for method in ("lower", "linear"):
        assert present_of(with_stray, method) == np.quantile(times, 0.999, method=method)
    assert Clock.of(events(with_stray)).end == times[-1]


def test_a_log_that_resumes_after_years_has_no_strays():
    times = np.append(np.arange(100.0), START + np.arange(10))
    assert np.array_equal(credible_times(times), times)


def test_popular_says_when_it_had_no_times_to_fade_by():
    untimed = events(np.full(5, np.nan))
    assert present_of(untimed.times) is None
    assert "no timestamps" in fit("popular", untimed, half_life_days=7.0).details()["note"]
    assert fit("popular", untimed).details() == {}
    assert fit("popular", events(np.full(5, START)), half_life_days=7.0).details() == {}
