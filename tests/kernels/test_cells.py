import numpy as np

from app.kernels.cells import sum_cells


def test_sum_cells_matches_its_twin():
    rng = np.random.default_rng(0)
    users, items = rng.integers(20, size=(2, 300), dtype=np.uint32)
    values = rng.normal(size=300).astype(np.float32)
    user_classes, item_classes = (rng.integers(n, size=20, dtype=np.uint32) for n in (3, 4))
    sums, counts = np.zeros((2, 3, 5))
    sum_cells(users, items, values, user_classes, item_classes, sums, counts)
    cells = user_classes[users] * 5 + item_classes[items]
    np.testing.assert_allclose(sums.ravel(), np.bincount(cells, values, 15))
    np.testing.assert_array_equal(counts.ravel(), np.bincount(cells, minlength=15))
