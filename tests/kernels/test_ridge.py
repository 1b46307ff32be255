import numpy as np
import pytest

from app.kernels.ridge import solve_ridge

ROWS, SIZE = 30, 22


def design():
    """One bias, three groups of five factors, and six groups of one."""
    rng = np.random.default_rng(0)
    features, edges = rng.normal(size=(ROWS, 7)), np.array([0, 1, 6, 7])
    places = np.c_[[0] * ROWS, 1 + 5 * rng.integers(3, size=ROWS), 16 + rng.integers(6, size=ROWS)]
    dense = np.zeros((ROWS, SIZE))
    for (n, t), place in np.ndenumerate(places):
        dense[n, place : place + edges[t + 1] - edges[t]] = features[n, edges[t] : edges[t + 1]]
    return features, edges, places, dense


@pytest.mark.parametrize("observed", [ROWS, ROWS - 1, 0])
def test_it_matches_a_dense_solve(observed):
    *sparse, dense = design()
    loads, seen = np.random.default_rng(1).normal(size=ROWS), dense[:observed]
    expected = np.linalg.solve(seen.T @ seen + np.eye(SIZE), dense.T @ loads)
    weights, fitted = solve_ridge(*sparse, SIZE, loads, observed)
    np.testing.assert_allclose(weights, expected, atol=1e-4)
    np.testing.assert_allclose(fitted, seen @ expected, atol=1e-4)


def test_nothing_to_fit_gives_zeros():
    weights, fitted = solve_ridge(*design()[:3], SIZE, np.zeros(ROWS), ROWS)
    assert not weights.any()
    assert not fitted.any()
