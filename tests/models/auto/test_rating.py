import json
from functools import cache
from unittest.mock import MagicMock

import numpy as np
import pytest

from app.data.splits import Split
from app.models.auto.rating import AUTO_RATING, AutoRatingParams, _own_memory, _starting_form
from app.models.auto.rating_trials import Form
from app.models.bayesian.algorithm import bayesian_memory
from app.models.context import Context
from tests.support.generated import matrix, tastes
from tests.support.trials import contents, fit, rmse

EFFORT = 0.3


@cache
def chosen():
    """A fit on just enough rows to choose on."""
    data = matrix(tastes(n_users=400, per_user=30))
    (held_out,) = Split().test_masks(data)
    train, progress = data.select(~held_out), []
    model = fit("auto_rating", train, Context(report=progress.append), effort=EFFORT)
    return model, train, data.select(held_out), progress


def refit(data, earlier, **context):
    earlier = json.loads(json.dumps(earlier))
    return fit("auto_rating", data, Context(earlier=earlier, **context), effort=EFFORT)


def sweeps(model):
    return sum(chain["sweeps"] for chain in model.details()["chains"])


def test_it_reports_what_it_chose_and_why():
    model, train, test, progress = chosen()
    details = model.details()
    assert details["held_out_rows"] == pytest.approx(len(train) / 10, rel=0.1)
    assert details["rmse"] == pytest.approx(rmse(model, test), rel=0.15)
    assert sum(member["weight"] for member in details["members"]) == pytest.approx(1)
    verdicts = details["members"] + details["dropped"]
    assert len({json.dumps(verdict["params"]) for verdict in verdicts}) == 4
    assert all(verdict["reason"] and verdict["rmse"] > 0 for verdict in verdicts)
    assert (np.diff([0, *progress, 1]) >= -1e-9).all()


def test_it_beats_bias_svd_and_keeps_an_honest_spread():
    model, train, test, _ = chosen()
    assert rmse(model, test) < rmse(fit("bias_svd", train), test)
    rows = test.users, test.items, test.times
    misses = np.abs(model.score_pairs(*rows) - test.values) / model.pair_std(*rows)
    assert 0.87 < np.mean(misses < 1.645) < 0.93


def test_earlier_choices_give_the_same_model_without_choosing():
    model, train, _, progress = chosen()
    steps = []
    again = refit(train, model.details(), report=steps.append)
    assert again.details() == {**model.details(), "reused_earlier_choices": True}
    assert contents(again.tastes) == contents(model.tastes)
    assert len(steps) < 0.6 * len(progress)


@pytest.mark.parametrize(
    "change", [{"chosen_on_rows": 9000}, {"chosen_with_times": False}, {"members": [{}]}]
)
def test_stale_or_unreadable_choices_are_made_anew(change):
    data = matrix(tastes(n_users=40))
    details = fit("auto_rating", data).details()
    assert refit(data, details).details()["reused_earlier_choices"]
    assert not refit(data, details | change).details()["reused_earlier_choices"]


def test_members_that_would_not_fit_are_dropped_even_if_chosen_earlier():
    model, train, test, _ = chosen()
    lean = refit(train, model.details(), memory=AUTO_RATING.memory(train, AutoRatingParams()) + 1)
    (member,) = lean.details()["members"]
    assert member["params"] | {"who_rated_what": True} == {
        "factors": 16,
        "who_rated_what": True,
        "time_effects": False,
    }
    assert sum("memory" in verdict["reason"] for verdict in lean.details()["dropped"]) == 2
    assert rmse(lean, test) < 1.1 * rmse(model, test)


def test_what_lacked_memory_is_reconsidered_once_it_fits():
    data = matrix(tastes(n_users=40))
    least = AUTO_RATING.memory(data, AutoRatingParams()) + 1
    lean = refit(data, {}, memory=least).details()
    assert refit(data, lean, memory=least).details()["reused_earlier_choices"]
    assert refit(data, lean).details() == refit(data, {}).details() != lean


def test_giving_up_time_effects_restores_the_width_that_then_fits():
    data = MagicMock(n_users=70_000, n_items=10_000, has_times=True)
    data.__len__.return_value = 10**7
    usual, _ = _starting_form(data, np.inf)
    assert usual.factors > 16
    assert _starting_form(data, 1e9)[0] == usual.without("time_effects")


def test_a_wider_form_must_fit_with_all_the_rows_and_not_just_the_sample(monkeypatch):
    monkeypatch.setattr("app.models.auto.rating_trials._MOST_ROWS", 6000)
    _, train, _, _ = chosen()
    memory = _own_memory(train) + bayesian_memory(train, Form(factors=16).params()) + 1
    dropped = refit(train, {}, memory=memory).details()["dropped"]
    assert [one["params"]["factors"] for one in dropped if one["needed_bytes"]] == [32]


def test_large_data_is_chosen_on_a_sample_of_users_and_trained_on_all(monkeypatch):
    monkeypatch.setattr("app.models.auto.rating_trials._MOST_ROWS", 6000)
    model, train, test, _ = chosen()
    sampled = fit("auto_rating", train, effort=EFFORT)
    assert sampled.details()["held_out_rows"] == pytest.approx(len(train) / 20, rel=0.1)
    assert rmse(sampled, test) < 1.03 * rmse(model, test)


def test_twenty_ratings_take_one_short_chain_which_effort_lengthens():
    data = matrix(tastes(n_users=5, n_items=6, per_user=4))
    usual, hard = fit("auto_rating", data), fit("auto_rating", data, effort=4)
    assert usual.details()["held_out_rows"] == 0
    assert 3 * sweeps(usual) < sweeps(hard) <= 100
    assert rmse(usual, data) < data.values.std()
