"""time_svdpp and tensor_svd, on ratings into which each kind of change was planted."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import numpy as np
import pytest

from app.data.timestamps import DAY
from app.models.factors.timeline import calendar_month, cut_into_bins, trace_timelines
from tests.support.generated import START, feedback, matrix
from tests.support.trials import as_guest, fit, rms, rmse, trained_scores

USERS, ITEMS, VISITS, PER_VISIT, DAYS, TRAITS = 120, 300, 24, 10, 1461, 2
YEAR = 365.25 * DAY
MIDNIGHT = START // DAY * DAY
TERMS = [
    "user_drift",
    "user_day",
    "user_period",
    "item_bin",
    "item_period",
    "factor_drift",
    "factor_day",
]
ALL_OFF = dict.fromkeys(TERMS, False)


@cache
def planted():
    """Ratings with no change in time, and what each term would add to each of them."""
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(USERS), VISITS * PER_VISIT)
    items = np.sort(rng.random((USERS, ITEMS)).argsort()[:, : VISITS * PER_VISIT]).ravel()
    visits = rng.integers(VISITS, size=len(users))
    days = rng.random((USERS, DAYS)).argsort()[users, visits]
    times = MIDNIGHT + days * DAY + rng.integers(DAY, size=len(users))
    months = np.array([datetime.fromtimestamp(time, UTC).month - 1 for time in times])
    gaps = (days - (np.bincount(users, days) / (VISITS * PER_VISIT))[users]) / (DAYS / 2)
    drift = np.sign(gaps) * np.abs(gaps) ** 0.4
    traits = rng.normal(size=(ITEMS, TRAITS))[items] / TRAITS**0.5

    def normal(*shape):
        return rng.normal(0, 0.4, shape)

    effects = {
        "user_drift": normal(USERS)[users] * drift,
        "user_day": normal(USERS, VISITS)[users, visits],
        "user_period": normal(USERS, 12)[users, months],
        "item_bin": normal(ITEMS, 4)[items, days * 4 // DAYS],
        "item_period": normal(ITEMS, 12)[items, months],
        "factor_drift": (normal(USERS, TRAITS)[users] * traits).sum(axis=1) * drift,
        "factor_day": (normal(USERS, VISITS, TRAITS)[users, visits] * traits).sum(axis=1),
        "everyone": 0.4 * np.sin(days / 150),
    }
    lasting = 3 + normal(USERS)[users] + normal(ITEMS)[items] + normal(len(users)) / 2
    lasting += (1.5 * normal(USERS, TRAITS)[users] * traits).sum(axis=1)
    return matrix(feedback(users + 1, items + 1, lasting, times)), effects


HELD_OUT = np.random.default_rng(1).random(USERS * VISITS * PER_VISIT) < 0.1


def ratings(*terms):
    data, effects = planted()
    data = data.with_values((data.values + sum(map(effects.get, terms))).astype(np.float32))
    return data.select(~HELD_OUT), data.select(HELD_OUT)


def time_svdpp(train, **params):
    return fit("time_svdpp", train, factors=8, bins=4, **params)


@cache
def with_every_term():
    return time_svdpp(ratings(*TERMS)[0])


def only(model, name):
    def kept(terms):
        return tuple(term for term in terms if term.name == name)

    users = replace(model.users, biases=kept(model.users.biases), factors=kept(model.users.factors))
    return replace(model, users=users, item_terms=kept(model.item_terms))


def what_time_adds(model, rows):
    pairs = rows.users, rows.items
    timeless = model.score_pairs(*pairs, np.full(len(rows), np.nan))
    return model.score_pairs(*pairs, rows.times) - timeless


def correlation(left, right):
    return np.corrcoef(left, right)[0, 1]


@pytest.mark.parametrize("term", TERMS)
def test_a_term_alone_recovers_its_effect(term):
    (train, test), effect = ratings(term), planted()[1][term][HELD_OUT]
    model = time_svdpp(train, **ALL_OFF | {term: True}, drift_stiffness=1, day_stiffness=0.2)
    assert list(model.details()["time_penalties"]) == [term]
    assert rms(what_time_adds(model, test) - effect) < 0.7 * rms(effect)
    assert rmse(model, test) < 0.8 * rmse(time_svdpp(train, **ALL_OFF), test)


@pytest.mark.parametrize("term", TERMS)
def test_together_each_term_picks_out_its_own_effect(term):
    learned = what_time_adds(only(with_every_term(), term), ratings()[1])
    matches = {name: correlation(learned, planted()[1][name][HELD_OUT]) for name in TERMS}
    assert max(matches, key=matches.get) == term
    assert matches[term] > 0.55


def test_with_every_term_off_it_is_svdpp():
    train = ratings()[0]
    params = {"epochs": 5, "decay": 0.9, "regularization": 0.04, "prior": 3}
    models = time_svdpp(train, **ALL_OFF, **params), fit("svdpp", train, factors=8, **params)
    np.testing.assert_allclose(*(trained_scores(model, range(9)) for model in models), atol=1e-4)


@pytest.mark.parametrize("term", ["user_day", "factor_day"])
def test_a_day_counts_from_midnight_to_midnight_and_an_unseen_one_adds_nothing(term):
    model, history = only(with_every_term(), term), ratings(*TERMS)[0].history(0)
    days, counts = np.unique(history.times // DAY, return_counts=True)
    busiest = days[counts.argmax()] * DAY
    for state in model.user_state(0), model.fold_in(as_guest(history)):
        timeless = model.score_all(state, np.nan)
        morning, night = (model.score_all(state, busiest + second) for second in (0, DAY - 1))
        np.testing.assert_array_equal(morning, night)
        assert rms(morning - timeless) > 1e-3
        for unseen in busiest - 1, busiest + DAY, START + 50 * YEAR:
            np.testing.assert_array_equal(model.score_all(state, unseen), timeless)


def test_years_later_only_the_season_still_changes_the_answer():
    model, train = with_every_term(), ratings(*TERMS)[0]

    def scores(year, month):
        time = datetime(year, month, 15, tzinfo=UTC).timestamp()
        states = model.user_state(0), model.fold_in(as_guest(train.history(1)))
        return np.stack([model.score_all(state, time) for state in states])

    np.testing.assert_array_equal(scores(2029, 6), scores(2090, 6))
    assert rms(scores(2029, 6) - scores(2029, 12)) > 0.1


@pytest.mark.parametrize("name", ["time_svdpp", "tensor_svd"])
def test_a_guest_s_drift_is_folded_in(name):
    train = ratings("user_drift")[0]
    model, history = fit(name, train, factors=8), as_guest(train.history(0))
    trend = (history.times - history.times.mean()) / (2 * YEAR)
    for sign in 1, -1:
        state = model.fold_in(replace(history, values=(3 + sign * trend).astype(np.float32)))
        first, last = (model.score_all(state, time) for time in np.sort(history.times)[[0, -1]])
        assert sign * (last - first).mean() > 1


@pytest.mark.parametrize("term", ["everyone", "user_drift", "item_bin", "factor_drift"])
def test_tensor_svd_recovers_an_effect_for_each_of_its_terms(term):
    (train, test), effect = ratings(term), planted()[1][term][HELD_OUT]
    model = fit("tensor_svd", train, factors=8, bins=12)
    assert correlation(what_time_adds(model, test), effect) > 0.8
    assert rmse(model, test) < 0.9 * rmse(fit("bias_svd", train, factors=8), test)
    last, later = (trained_scores(model, [0], time) for time in (train.times.max(), 4e9))
    np.testing.assert_array_equal(last, later)


@pytest.mark.parametrize("name", ["time_svdpp", "tensor_svd"])
def test_rows_without_times_are_learned_from_and_counted(name):
    train, test = ratings("user_drift")
    partly = replace(train, times=np.where(np.arange(len(train)) % 4, train.times, np.nan))
    model = fit(name, partly, factors=8)
    assert model.details()["share_of_ratings_with_times"] == pytest.approx(0.75, abs=1e-3)
    assert rmse(model, test) < 0.9 * rmse(fit("svdpp", train, factors=8), test)


def test_drift_follows_its_formula_and_holds_still_outside_the_user_s_span():
    user = np.zeros(7, np.uint32)
    timelines = trace_timelines(user[:4], np.array([0, 30, np.nan, 90]) * DAY, 1, exponent=0.4)
    weights = timelines.drift(user, np.array([-9, 0, 40, 50, 90, 9000, np.nan]) * DAY).weights
    expected = np.array([-(40**0.4), -(40**0.4), 0, 10**0.4, 50**0.4, 50**0.4, 0]) / 50**0.4
    np.testing.assert_allclose(weights, expected, atol=1e-6)


def test_months_are_those_of_the_calendar():
    dates = (1969, 12, 31, 23), (2024, 2, 29, 23), (2024, 3, 1, 0)
    times = [datetime(*date, tzinfo=UTC).timestamp() for date in dates]
    slots, weights, _ = calendar_month(np.array([*times, np.nan]))
    assert (list(slots[:3]), list(weights)) == ([11, 1, 2], [1, 1, 1, 0])


def test_bins_hold_equal_shares_whatever_a_stray_time_says():
    times = np.append(np.arange(999.0), 4e9)
    np.testing.assert_allclose(np.bincount(cut_into_bins(times, 4).index(times)), 250, atol=1)
    assert (
        len(cut_into_bins(np.full(9, START), 4)) == len(cut_into_bins(np.full(9, np.nan), 4)) == 1
    )
