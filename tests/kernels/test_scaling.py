import numpy as np
import pytest

from app.kernels.scaling import add_scaled, unit_scale


@pytest.mark.parametrize(("mean", "deviation"), [(0, 1), (1e6, 1e3), (0, 1e-9)])
def test_scores_are_divided_by_their_deviation(mean, deviation):
    scores = np.random.default_rng(0).normal(mean, deviation, 1000).astype(np.float32)
    assert unit_scale(scores) == pytest.approx(1 / scores.std(dtype=np.float64), rel=1e-4)
    total = np.ones(1000, np.float32)
    add_scaled(total, scores, 0.25)
    np.testing.assert_allclose(total, 1 + 0.25 * scores / scores.std(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("value", [0, 0.1, 7e8])
def test_equal_scores_add_nothing(value):
    total = np.zeros(999, np.float32)
    add_scaled(total, np.full(999, value, np.float32), 1.0)
    assert not total.any()
