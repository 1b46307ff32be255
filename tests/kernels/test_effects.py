import numpy as np

from app.kernels.effects import sum_by_slot, take_away

SLOTS = np.random.default_rng(0).integers(8, size=50, dtype=np.uint32)
WEIGHTS, ERRORS, TARGETS = np.random.default_rng(1).normal(size=(3, 50)).astype(np.float32)


def test_sums_match_their_twin():
    expected = np.bincount(SLOTS, WEIGHTS * ERRORS, minlength=10)
    np.testing.assert_allclose(sum_by_slot(SLOTS, WEIGHTS, ERRORS, 10), expected, atol=1e-5)


def test_what_is_explained_leaves_both_the_errors_and_the_targets():
    biases = np.linspace(-1, 1, 8, dtype=np.float32)
    errors, targets = ERRORS.copy(), TARGETS.copy()
    take_away(SLOTS, WEIGHTS, biases, errors, targets)
    np.testing.assert_allclose(errors, ERRORS - WEIGHTS * biases[SLOTS], atol=1e-6)
    np.testing.assert_allclose(targets, TARGETS - WEIGHTS * biases[SLOTS], atol=1e-6)
