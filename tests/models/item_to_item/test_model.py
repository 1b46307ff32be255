from dataclasses import replace

import numpy as np
import pytest

from app.compute.pool import Pool
from app.data.interactions import History
from app.data.storable import stored_bytes
from app.models.item_to_item.sequences import latest_first, sequences_of
from tests.support.generated import EVENT, matrix, tastes
from tests.support.journeys import assert_explains, dense, with_plays
from tests.support.trials import NOW, fit

NAMES = ["implicit_knn", "ease", "next_item"]
DATA = with_plays(matrix(tastes(n_users=60, n_items=40, per_user=20, kind=EVENT)))


def test_order_is_by_time_then_arrival_and_unknown_times_are_oldest():
    times, arrivals = np.array([5, np.nan, 9, 5, np.nan]), np.array([3, 7, 0, 4, 8])
    history = History(np.arange(5, dtype=np.uint32), np.ones(5, np.float32), times, arrivals)
    assert list(latest_first(history)) == [2, 3, 0, 4, 1]


def test_sequences_agree_with_each_history_across_sorted_runs():
    data = matrix(tastes(n_users=400, kind=EVENT))
    data = replace(data, times=np.where(data.items % 5, data.times // 1e7, np.nan))
    rows = sequences_of(data, Pool(2)).rows
    for history in map(data.history, range(data.n_users)):
        assert list(rows.columns[rows.span(history.user)]) == list(
            history.items[latest_first(history)]
        )


@pytest.mark.parametrize("half_life", [None, 3])
def test_a_score_is_the_faded_sum_of_links(half_life):
    model, history = fit("ease", DATA, half_life_steps=half_life), DATA.history(4)
    ages = np.argsort(np.argsort(-history.times))
    shares = np.log1p(history.values) / np.log1p(DATA.values).mean()
    shares *= 0.5 ** (ages / (half_life or np.inf))
    expected = shares @ dense(model.links, DATA.n_items)[history.items]
    for state in model.user_state(4), model.fold_in(history):
        np.testing.assert_allclose(model.score_all(state, NOW), expected, atol=1e-5)


def test_items_that_have_faded_away_are_left_out():
    model = fit("next_item", DATA, half_life_steps=1)
    assert len(model.user_state(0).items) == len(model.fold_in(DATA.history(0)).items) == 8


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("half_life", [None, 1])
def test_an_explanation_adds_up(name, half_life):
    assert_explains(fit(name, DATA, half_life_steps=half_life, neighbors=9), DATA.history(2), NOW)


@pytest.mark.parametrize("name", NAMES)
def test_rows_are_pruned(name):
    assert np.diff(fit(name, DATA, neighbors=4).links.starts).max() == 4


def test_popularity_orders_the_items_that_no_link_reaches():
    data = DATA.select(DATA.users > 0)
    model = fit("implicit_knn", data)
    scores = model.score_all(model.user_state(0), NOW)
    np.testing.assert_allclose(scores / scores.max(), data.item_counts / data.item_counts.max())


def test_similar_items_are_the_mean_of_the_links():
    model, cart = fit("next_item", DATA), np.array([1, 6], np.uint32)
    expected = dense(model.links, DATA.n_items)[cart].mean(axis=0)
    np.testing.assert_allclose(model.similar(cart, NOW), expected, atol=1e-5)


def test_models_of_the_same_rows_store_one_copy_of_the_histories():
    models = fit("ease", DATA), fit("next_item", DATA)
    assert stored_bytes(models) <= sum(map(stored_bytes, models)) - 8 * len(DATA)


def test_details_say_when_there_were_no_times():
    model = fit("next_item", replace(DATA, times=np.full(len(DATA), np.nan)))
    assert model.details()["ordered_by"].startswith("arrival")
