import numpy as np
import pytest

from app.models.blends.linear import fit_weighting
from app.models.context import Context
from app.models.holdout import hold_out
from tests.support.generated import feedback, matrix, tastes
from tests.support.trials import fit, rmse, trained_scores


def columns(rows=5000):
    return np.random.default_rng(0).normal(3, 1, (rows, 3))


def test_the_weights_are_those_of_least_squares():
    predictions = columns()
    targets = predictions @ [0.9, 0.4, -0.3] + np.random.default_rng(1).normal(0.2, 0.5, 5000)
    expected = np.linalg.lstsq(np.column_stack((predictions, np.ones(5000))), targets)[0]
    weights, offset = fit_weighting(predictions, targets, 1e-6, nonnegative=False)
    np.testing.assert_allclose([*weights, offset], expected, atol=1e-6)
    bounded = fit_weighting(predictions, targets, 1e-6, nonnegative=True)
    np.testing.assert_allclose(bounded.weights, [0.9, 0.4, 0], atol=0.03)
    assert bounded.weights[2] == 0


def test_the_weights_do_not_depend_on_the_scale():
    predictions = columns(30)
    targets = predictions[:, 0] + 0.1
    plain = fit_weighting(predictions, targets, 10, nonnegative=False)
    scaled = fit_weighting(100 * predictions - 7, 100 * targets - 7, 10, nonnegative=False)
    assert 0.4 < plain.weights[0] < 0.95
    np.testing.assert_allclose(
        scaled.apply(100 * predictions - 7), 100 * plain.apply(predictions) - 7
    )


def test_identical_members_share_their_weight():
    predictions = columns()[:, [0, 0, 1]]
    weights, _ = fit_weighting(predictions, predictions[:, 0], 1, nonnegative=False)
    np.testing.assert_allclose(weights, [0.5, 0.5, 0], atol=1e-3)


def test_with_nothing_held_out_members_count_equally():
    members = [{"algorithm": "user_mean"}, {"algorithm": "item_mean"}]
    details = fit("linear_blend", matrix(feedback([1], [1], [4])), members=members).details()
    assert [(m["weight"], m["rmse"]) for m in details["members"]] == [(0.5, None)] * 2


def test_members_are_judged_on_held_out_rows_then_refitted_on_all():
    data, names = matrix(tastes()), ["user_mean", "item_mean"]
    model = fit("linear_blend", data, members=[{"algorithm": name} for name in names])
    details, holdout = model.details(), hold_out(data, Context())
    expected = details["offset"]
    for name, member in zip(names, details["members"], strict=True):
        assert member["algorithm"] == name
        assert member["rmse"] == pytest.approx(rmse(fit(name, holdout.train), holdout.test))
        assert details["rmse"] < member["rmse"]
        expected += member["weight"] * trained_scores(fit(name, data), range(5))
    np.testing.assert_allclose(trained_scores(model, range(5)), expected, rtol=1e-5)


def test_a_member_that_memorises_its_rows_earns_no_credit():
    memoriser = {"algorithm": "class_mean", "params": {"user_class": "id", "item_class": "id"}}
    data = matrix(tastes())
    details = fit("linear_blend", data, members=[memoriser, {"algorithm": "baseline"}]).details()
    assert details["members"][0]["rmse"] > 0.9 * data.values.std()
    assert details["members"][1]["weight"] > 0.8
