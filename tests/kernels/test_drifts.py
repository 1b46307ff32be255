import numpy as np

from app.kernels.drifts import (
    read_paths,
    sample_path,
    solve_drifting,
    subtract_by_knot,
    sum_by_knot,
)

TIMES = np.array([0, 1, 1.5, 6, 7, 30.0])


def covariance(left, right, timescale, variance):
    return variance * np.exp(-np.abs(left[:, None] - right) / timescale)


def links(times, timescale):
    return np.append(0, np.exp(-np.diff(times) / timescale)).astype(np.float32)


def test_rows_are_summed_and_shifted_by_knot():
    rng = np.random.default_rng(0)
    knots = rng.integers(5, size=30, dtype=np.uint32)
    residuals, weights = rng.random((2, 30), np.float32)
    expected = [np.bincount(knots, weights, 6), np.bincount(knots, weights * residuals, 6)]
    np.testing.assert_allclose(sum_by_knot(knots, residuals, weights, 6), expected, rtol=1e-5)
    shifted, changes = residuals.copy(), rng.random(6, np.float32)
    subtract_by_knot(knots, changes, shifted)
    np.testing.assert_array_equal(shifted, residuals - changes[knots])


def test_two_owners_paths_have_the_mean_and_covariance_of_the_posterior():
    masses, pulls = np.random.default_rng(0).uniform(0, 3, (2, 12)).astype(np.float32)
    prior = np.kron(np.eye(2), covariance(TIMES, TIMES, 4, 0.7))
    posterior = np.linalg.inv(np.linalg.inv(prior) + np.diag(masses))
    chained = np.tile(links(TIMES, 4), 2)
    # A draw is linear in its normals, so unit vectors give a root of its covariance.
    means, draws = np.stack(
        [
            sample_path(chained, np.float32(0.7), masses, pulls, unit)
            for unit in np.eye(12, dtype=np.float32)
        ],
        axis=1,
    )
    np.testing.assert_allclose(means[0], posterior @ pulls, atol=1e-5)
    np.testing.assert_allclose((draws - means).T @ (draws - means), posterior, atol=1e-5)


def test_reading_is_the_conditional_mean_given_the_knots():
    timescales, variances = np.array([2.0, 20.0]), np.array([0.3, 0.5])
    values = np.random.default_rng(0).standard_normal((2, 6), np.float32)
    starts = np.array([[0, 0, 6], [6, 6, 12]])
    asked = np.array([-3, 0, 1.2, 6, 20, 31, 1e9])

    def read(owner, times):
        owners = np.full(len(times), owner, np.uint32)
        knots = np.tile(TIMES, 2)
        return read_paths(starts, knots, values.ravel(), timescales, variances, owners, times)

    expected = np.zeros((2, len(asked)))
    for path, *shape in zip(values, timescales, variances, strict=True):
        across = covariance(asked, TIMES, *shape)
        weights = across @ np.linalg.inv(covariance(TIMES, TIMES, *shape))
        expected += weights @ path, (weights * across).sum(axis=1)
    np.testing.assert_allclose(read(1, asked), expected, atol=1e-5)
    assert not read(0, asked).any()
    assert not read(1, np.array([np.nan])).any()


def test_solving_agrees_with_the_dense_covariance_even_for_equal_times():
    rng = np.random.default_rng(0)
    times, timescales, variances = np.append(TIMES, 30), (2, 20), np.array([0.3, 0.5])
    noises, columns = rng.uniform(0.1, 1, 7), rng.normal(size=(7, 3))
    shapes = zip(timescales, variances, strict=True)
    dense = np.diag(noises) + sum(covariance(times, times, *shape) for shape in shapes)
    expected = np.linalg.solve(dense, columns)
    solve_drifting(
        np.stack([links(times, scale) for scale in timescales]), variances, noises, columns
    )
    np.testing.assert_allclose(columns, expected, atol=1e-5)
