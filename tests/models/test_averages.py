from itertools import product

import numpy as np
import pytest

from app.data.interactions import residuals
from app.models.contract import every_item
from tests.support.generated import feedback, matrix, tastes
from tests.support.trials import NOW, as_guest, fit, trained_scores

CASES = list(product(["all", "id", "activity", "mean"], ["all", "id", "popularity", "mean"]))


@pytest.fixture(scope="module")
def data():
    whole = matrix(tastes(n_users=30, n_items=20, per_user=12))
    return whole.select(np.random.default_rng(0).random(len(whole)) < 0.7)


def classes(rule, owners, values, count):
    groups = [values[owners == owner].astype(float) for owner in range(owners.max() + 1)]
    if rule in ("all", "id"):
        return np.arange(len(groups)) * (rule == "id")
    measures = np.array([group.mean() if rule == "mean" else len(group) for group in groups])
    # Equals all go to the class of the last of them.
    ranks = (measures[:, None] >= measures).sum(axis=1) - 1
    return np.array([sum(r >= k * len(groups) // count for k in range(1, count)) for r in ranks])


@pytest.mark.parametrize("damping", [0, 2])
@pytest.mark.parametrize(("user_class", "item_class"), CASES)
def test_a_score_is_the_damped_mean_of_its_cell(data, user_class, item_class, damping):
    users = classes(user_class, data.users, data.values, 3)
    items = classes(item_class, data.items, data.values, 3)
    expected = np.full((data.n_users, data.n_items), data.mean)
    for user, item in np.ndindex(expected.shape):
        cell = data.values[(users[data.users] == users[user]) & (items[data.items] == items[item])]
        if len(cell):
            expected[user, item] += (cell - data.mean).sum() / (len(cell) + damping)
    model = fit(
        "class_mean", data, user_class=user_class, item_class=item_class, classes=3, damping=damping
    )
    np.testing.assert_allclose(trained_scores(model, range(data.n_users)), expected, rtol=1e-5)
    for user, row in enumerate(expected):
        history = as_guest(data.history(user))
        state = model.fold_in(history)
        scores = model.score(state, every_item(data.n_items), np.full(data.n_items, NOW))
        np.testing.assert_allclose(scores, row, rtol=1e-5)
        for item in 0, int(history.items[-1]):
            base, contributions = model.explain(state, history, item, NOW)
            assert base + contributions.sum() == pytest.approx(row[item], rel=1e-5)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("global_mean", [[3, 3], [3, 3]]),
        ("user_mean", [[2, 2], [5, 5]]),
        ("item_mean", [[2.5, 4], [2.5, 4]]),
    ],
)
def test_the_plain_means(name, expected):
    model = fit(name, matrix(feedback([1, 1, 2], [1, 2, 1], [0, 4, 5])))
    assert trained_scores(model, [0, 1]).tolist() == expected


def test_classes_are_of_equal_size_where_nothing_ties():
    data = matrix(feedback(np.arange(20), np.zeros(20), np.arange(20)))
    scores = trained_scores(fit("class_mean", data, classes=4), range(20))
    assert scores.ravel().tolist() == np.repeat([2, 7, 12, 17], 5).tolist()


def test_residuals_are_classed_by_their_ratings():
    data = matrix(feedback(np.arange(4), np.zeros(4), [1, 2, 4, 5]))
    left = residuals(data, data.values - np.array([0, 8, 2, 10], np.float32))
    model = fit("class_mean", left, classes=2)
    assert trained_scores(model, range(4)).ravel().tolist() == [4, 4, 6, 6]
    assert model.score_all(model.fold_in(left.history(1)), NOW).tolist() == [4]
