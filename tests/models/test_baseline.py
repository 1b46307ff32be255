import numpy as np
import pytest

from tests.support.generated import feedback, matrix, tastes
from tests.support.trials import NOW, fit


def test_the_biases_converge_to_the_ridge_regression():
    data = matrix(tastes(n_users=30, n_items=20, per_user=8))
    model = fit("baseline", data, epochs=100, user_regularization=3, item_regularization=7)
    design = np.hstack((np.eye(data.n_users)[data.users], np.eye(data.n_items)[data.items]))
    penalties = np.diag(np.repeat([3, 7], [data.n_users, data.n_items]))
    expected = np.linalg.solve(design.T @ design + penalties, design.T @ (data.values - data.mean))
    np.testing.assert_allclose(np.append(model.user_biases, model.item_biases), expected, atol=1e-5)


def test_the_regularization_finds_the_ratio_of_noise_to_bias_variance():
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((600, 600)) < 0.05)
    biases = rng.normal(0, 0.25, 600)[users] + rng.normal(0, 0.5, 600)[items]
    found = fit("baseline", matrix(feedback(users, items, rng.normal(biases)))).details()
    assert found == pytest.approx({"user_regularization": 16, "item_regularization": 4}, rel=0.25)


def test_an_explanation_leaves_no_rest():
    data = matrix(tastes())
    model, history = fit("baseline", data), data.history(3)
    base, contributions = model.explain(model.user_state(3), history, 5, NOW)
    score = model.score_all(model.user_state(3), NOW)[5]
    assert base + contributions.sum() == pytest.approx(score, rel=1e-5)
