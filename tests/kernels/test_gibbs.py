import numpy as np
import pytest

from app.kernels.gibbs import sample_hints, sample_rows

WIDTH = 16
STARTS = np.array([0, 3, 3, 40, 41])


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def relaxed(value, mean, variance, draw, carry):
    return mean + carry * (value - mean) + np.sqrt((1 - carry**2) * variance) * draw


@pytest.mark.parametrize("carry", [0, -0.6])
def test_rows_are_drawn_from_each_coordinates_conditional(carry):
    rng = np.random.default_rng(0)
    columns = rng.integers(9, size=41, dtype=np.uint32)
    design, rows, normals = normal(rng, 9, WIDTH), normal(rng, 4, WIDTH), normal(rng, 4, WIDTH)
    targets, weights = normal(rng, 41), rng.uniform(0.5, 2, 41).astype(np.float32)
    owners = np.repeat(np.arange(4), np.diff(STARTS))

    def unexplained(matrix):
        return (targets - (matrix[owners] * design[columns]).sum(axis=1)).astype(np.float32)

    expected, expected_variances = rows.astype(np.float64), np.empty(rows.shape)
    for row, x in enumerate(expected):
        own = owners == row
        weighted = design[columns[own]].T * weights[own]
        precision = np.eye(WIDTH) + weighted @ design[columns[own]]
        expected_variances[row] = 1 / precision.diagonal()
        for f, variance in enumerate(expected_variances[row]):
            mean = x[f] + variance * (weighted @ targets[own] - precision @ x)[f]
            x[f] = relaxed(x[f], mean, variance, normals[row, f], carry)

    residuals = unexplained(rows)
    variances = sample_rows(
        STARTS, columns, residuals, weights, design, rows, normals, np.float32(carry)
    )
    np.testing.assert_allclose(rows, expected, atol=1e-4)
    np.testing.assert_allclose(variances, expected_variances, rtol=1e-5)
    np.testing.assert_allclose(residuals, unexplained(rows), atol=1e-4)


@pytest.mark.parametrize("carry", [0, -0.6])
def test_hints_are_drawn_from_their_conditionals(carry):
    rng = np.random.default_rng(1)
    owners = rng.permutation(np.arange(41, dtype=np.uint32))
    owners[:3] = owners[3:6]
    shares, penalties, stiffness = (rng.uniform(0.2, 2, n).astype(np.float32) for n in (41, 16, 4))
    rows, hints, normals = normal(rng, 41, WIDTH), normal(rng, 4, WIDTH), normal(rng, 4, WIDTH)
    features = np.zeros((41, 4), np.float32)
    features[owners, np.repeat(np.arange(4), np.diff(STARTS))] = shares[owners]

    expected = hints.astype(np.float64)
    for hint, feature in enumerate(features.T):
        variance = 1 / (feature @ feature + stiffness[hint] * penalties)
        mean = variance * (
            feature @ (rows - features @ expected + np.outer(feature, expected[hint]))
        )
        expected[hint] = relaxed(expected[hint], mean, variance, normals[hint], carry)

    deviations = rows - features @ hints
    sample_hints(
        STARTS, owners, shares, deviations, hints, penalties, stiffness, normals, np.float32(carry)
    )
    np.testing.assert_allclose(hints, expected, atol=1e-4)
    np.testing.assert_allclose(deviations, rows - features @ hints, atol=1e-4)
