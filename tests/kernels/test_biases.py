import numpy as np
import pytest

from app.kernels.biases import sum_residuals


def test_sum_residuals_matches_its_twin():
    rng = np.random.default_rng(0)
    owners, others = rng.integers(9, size=(2, 200), dtype=np.uint32)
    values, explained = rng.normal(size=200).astype(np.float32), rng.normal(size=9)
    residuals = values - explained[others]
    sums, squares = sum_residuals(owners, others, values, explained, 11)
    np.testing.assert_allclose(sums, np.bincount(owners, residuals, 11))
    assert squares == pytest.approx(residuals @ residuals)
