import numpy as np

from app.kernels.sums import sum_factors


def test_it_sums_the_rows_of_its_range_and_leaves_the_others():
    rng = np.random.default_rng(0)
    starts = np.cumsum([0, 2, 0, 1, 4, 7, 9, 3])
    columns = rng.integers(12, size=starts[-1], dtype=np.uint32)
    factors = rng.normal(size=(12, 16)).astype(np.float32)
    sums = np.full((7, 16), 5, np.float32)
    expected = sums.copy()
    for row in range(1, 6):
        expected[row] = factors[columns[starts[row] : starts[row + 1]]].sum(axis=0)
    sum_factors(1, 6, starts, columns, factors, sums, (0,))
    np.testing.assert_allclose(sums, expected, atol=1e-5)
