import numpy as np
import pytest

from tests.support.generated import feedback, matrix, tastes
from tests.support.trials import NOW, as_guest, fit, rmse, trained_scores


def stages(*names):
    return [{"algorithm": name} for name in names]


def test_each_stage_fits_what_is_left():
    data = matrix(feedback([1, 1, 2], [1, 2, 1], [1, 5, 4]))
    model = fit("cascade", data, members=stages("user_mean", "item_mean"))
    # The user means are 3 and 4. They leave −2 and 0 for one item, and 2 for the other.
    assert trained_scores(model, [0, 1]).tolist() == [[2, 5], [3, 6]]


def test_the_details_follow_the_training_error_down_the_thirteen_stages():
    data = matrix(tastes())
    model = fit("cascade", data)
    errors = [stage["training_rmse"] for stage in model.details()["members"]]
    assert len(errors) == 13
    assert (np.diff(errors) <= 1e-6).all()
    assert [errors[0], errors[-1]] == pytest.approx(
        [data.values.std(), rmse(model, data)], rel=1e-5
    )


def test_folding_in_and_explaining_pass_residuals_from_stage_to_stage():
    data = matrix(tastes())
    model = fit("cascade", data)
    for user, trained in enumerate(trained_scores(model, range(40))):
        history = as_guest(data.history(user))
        state = model.fold_in(history)
        np.testing.assert_allclose(model.score_all(state, NOW), trained, atol=1e-5)
        base, contributions = model.explain(state, history, 7, NOW)
        assert base + contributions.sum() == pytest.approx(trained[7], abs=1e-5)


def test_any_rating_model_can_be_a_stage():
    data = matrix(tastes())
    held_out = data.arrivals % 10 == 0
    train, test = data.select(~held_out), data.select(held_out)
    model = fit("cascade", train, members=stages("item_mean", "bias_svd"))
    assert rmse(model, test) < 0.9 * rmse(fit("baseline", train), test)
