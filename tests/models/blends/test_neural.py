import numpy as np
from scipy.optimize import approx_fprime

from app.models.blends.network import fit_network, loss_and_gradient
from app.models.context import Context
from tests.support.generated import feedback, matrix
from tests.support.trials import as_guest, fit, rms, rmse, trained_scores


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    weights, given = rng.normal(size=5 * 4), (rng.normal(size=(30, 3)), rng.normal(size=30), 0.7)
    expected = approx_fprime(weights, lambda point: loss_and_gradient(point, *given)[0], 1e-7)
    np.testing.assert_allclose(loss_and_gradient(weights, *given)[1], expected, atol=1e-5)


def learn(target):
    rng = np.random.default_rng(0)
    inputs, fresh = rng.normal(size=(2, 2000, 2)).astype(np.float32)
    options = {"units": 8, "iterations": 200, "regularization": 0.1}
    network = fit_network(inputs, target(inputs), **options, rng=rng, context=Context())
    return fresh, network(fresh)


def test_the_network_learns_what_no_line_can():
    inputs, outputs = learn(lambda inputs: inputs.prod(axis=1))
    assert rms(outputs - inputs.prod(axis=1)) < 0.25


def test_the_network_learns_next_to_nothing_from_noise():
    _, outputs = learn(lambda inputs: np.random.default_rng(1).normal(size=2000).astype(np.float32))
    assert rms(outputs) < 0.1


def test_it_trusts_each_member_where_that_member_is_right():
    """Users with many ratings follow the item, and those with few follow their own mood."""
    rng = np.random.default_rng(0)
    busy = np.arange(1200) < 300
    users, items = np.nonzero(rng.random((1200, 60)) < np.where(busy, 0.7, 0.2)[:, None])
    means = np.where(busy[users], rng.normal(size=60)[items], rng.normal(size=1200)[users])
    data = matrix(feedback(users, items, rng.normal(means, 0.2)))
    held_out = rng.random(len(data)) < 0.1
    train, test = data.select(~held_out), data.select(held_out)
    members = [{"algorithm": "user_mean"}, {"algorithm": "item_mean"}]
    neural, linear = (
        fit(name, train, members=members) for name in ("neural_blend", "linear_blend")
    )
    assert rmse(neural, test) < 0.7 * rmse(linear, test)
    assert neural.details()["rmse"] < 0.7 * neural.details()["linear_rmse"]
    for user in 0, 1000:
        folded = neural.score_all(neural.fold_in(as_guest(train.history(user))), np.nan)
        np.testing.assert_allclose(folded, trained_scores(neural, [user])[0], atol=1e-4)
