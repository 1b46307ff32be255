import numpy as np
import pytest

from app.kernels.products import best_products, best_products_for_each, pair_products, score_items
from app.kernels.shared.vectors import lanes_of, zero_factors


def padded(values):
    factors = zero_factors(*values.shape)
    factors[:, : values.shape[1]] = values
    return factors


def test_products_match_numpy():
    rng = np.random.default_rng(0)
    users, items = padded(rng.normal(size=(5, 10))), padded(rng.normal(size=(9, 10)))
    biases = rng.normal(size=9).astype(np.float32)
    rows, columns = (rng.integers(size, size=20, dtype=np.uint32) for size in (5, 9))
    pairs = pair_products(users, items, rows, columns, lanes_of(items))
    np.testing.assert_allclose(pairs, (users @ items.T)[rows, columns], atol=1e-5)
    scores = score_items(users[2], 3.5, items, biases, columns, lanes_of(items))
    np.testing.assert_allclose(scores, (3.5 + biases + items @ users[2])[columns], atol=1e-5)


@pytest.mark.parametrize("n", [1, 10, 3000])
@pytest.mark.parametrize("bias_range", [0, 3, 300])
@pytest.mark.parametrize("taste", [0, 1])
def test_best_products_is_the_start_of_a_stable_sort(n, bias_range, taste):
    # Whole numbers make every sum exact and many of them equal.
    rng = np.random.default_rng(n)
    sizes = np.floor(rng.pareto(2, (2000, 1))).clip(max=20)
    factors = padded(rng.integers(-2, 3, (2000, 3)) * sizes)
    biases = rng.integers(-bias_range, bias_range + 1, 2000).astype(np.float32)
    vector = padded(taste * np.array([[2, -1, 2]]))[0]
    allowed, hidden = rng.random(2000) < 0.8, rng.integers(2000, size=300, dtype=np.uint32)
    norms = np.linalg.norm(factors, axis=1)
    order = np.argsort(-norms).astype(np.uint32)
    later = [biases[order[place:]].max() for place in range(2000)]
    bounds = norms[order], biases[order], np.array(later)

    items, best = best_products(
        vector, -4.0, factors, biases, order, bounds, allowed, hidden, n, lanes_of(factors)
    )

    scores = factors @ vector + biases - 4
    ranked = np.argsort(-scores, kind="stable")
    expected = ranked[allowed[ranked] & ~np.isin(ranked, hidden)][:n]
    np.testing.assert_array_equal(items, expected)
    np.testing.assert_array_equal(best, scores[expected])

    batch = np.zeros((2, n), np.uint32), np.zeros((2, n), np.float32), np.zeros(2, int)
    tastes = np.array([vector] * 2), np.full(2, -4.0)
    hidden_rows = np.array([0, 0, 300]), hidden
    best_products_for_each(
        tastes, factors, biases, order, bounds, allowed, hidden_rows, batch, lanes_of(factors)
    )
    for row, own in enumerate([ranked[allowed[ranked]][:n], expected]):
        np.testing.assert_array_equal(batch[0][row, : batch[2][row]], own)
