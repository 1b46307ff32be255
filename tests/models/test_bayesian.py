from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from app.compute.pool import Pool
from app.data.splits import Split
from app.data.storable import stored_bytes
from app.data.timestamps import DAY
from app.models.bayesian.tastes import Tastes, merge_tastes
from app.models.context import Context
from app.models.contract import HALF_WIDTH, every_item
from tests.support.generated import START, feedback, matrix, tastes
from tests.support.trials import NOW, as_guest, contents, fit, rms, rmse

VISITS = 4


def divided(data):
    (held_out,) = Split(method="random").test_masks(data)
    return data.select(~held_out), data.select(held_out)


@cache
def moody():
    """Users rate in a few visits, each with a mood of its own. Odd users are the noisier."""
    data, rng = matrix(tastes(n_users=300, per_user=40)), np.random.default_rng(1)
    visits = rng.integers(VISITS, size=len(data))
    moods = rng.normal(0, 0.6, (data.n_users, VISITS))[data.users, visits]
    values = data.values + moods + rng.normal(size=len(data)) * (data.users % 2)
    times = START + visits * 30 * DAY + rng.uniform(0, 300, len(data))
    train, test = divided(replace(data, values=values.astype(np.float32), times=times))
    return fit("bayesian", train, sweeps=60), train, test


def scores(model, state, time=NOW):
    return model.score_all(state, time)


def extended(history, items, value, times):
    """The history with ratings that arrived after training."""
    order = np.argsort(np.append(history.items, items))
    added = {"items": items, "values": value, "times": times, "arrivals": 10**9}
    columns = {}
    for name, extra in added.items():
        column = getattr(history, name)
        columns[name] = np.append(column, np.full(len(items), extra, column.dtype))[order]
    return replace(history, **columns)


def test_moods_are_found_and_used():
    model, train, test = moody()
    timeless = fit("bayesian", train, sweeps=60, time_effects=False)
    assert rmse(model, test) < 0.95 * rmse(timeless, test)
    found = sum(drift["std"] ** 2 for drift in model.details()["user_drifts"])
    assert found**0.5 == pytest.approx(0.6, rel=0.25)
    assert timeless.details()["user_drifts"] == []


@pytest.mark.parametrize("time", [np.nan, NOW], ids=["no times", "one instant"])
def test_times_that_show_no_movement_give_no_drifts(time):
    data = matrix(tastes(n_users=40))
    details = fit("bayesian", replace(data, times=np.full(len(data), time))).details()
    assert details["user_drifts"] == details["item_drifts"] == []
    assert details["rows_without_times"] == len(data) * np.isnan(time)


def test_a_change_in_an_items_standing_lasts_into_the_future():
    data = matrix(tastes(n_users=400, n_items=30, per_user=15))
    change = np.where(data.items % 2, 1, -1) * (data.times - START) / (365 * DAY)
    model = fit("bayesian", data.with_values((data.values + 2 * change).astype(np.float32)))
    state = model.user_state(0)
    risen = scores(model, state, NOW + 3650 * DAY) - scores(model, state, START)
    assert risen[1::2].mean() - risen[::2].mean() > 2.5


def test_who_rated_what_tells_apart_users_with_few_ratings():
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(1500), 3)
    items = users % 2 * 12 + np.argsort(rng.random((1500, 12)))[:, :3].ravel()
    # Each half of the users keeps to its own items, but all rate item 24, and differently.
    data = matrix(
        feedback(
            np.append(users, np.arange(1500)),
            np.append(items, np.full(1500, 24)),
            np.append(np.full(4500, 3), 2 + 2 * (np.arange(1500) % 2)) + rng.normal(0, 0.3, 6000),
        )
    )
    held_out = (data.items == 24) & (data.users >= 1000)
    train, test = data.select(~held_out), data.select(held_out)
    hinted, plain = (fit("bayesian", train, sweeps=60, who_rated_what=on) for on in (True, False))
    assert rmse(hinted, test) < 0.7 * rmse(plain, test)
    guesses = [scores(hinted, hinted.fold_in(as_guest(train.history(u))))[24] for u in (1200, 1201)]
    assert guesses[0] + 1 < guesses[1]


@pytest.mark.parametrize("guest", [False, True], ids=["trained", "folded in"])
def test_nine_ratings_in_ten_lie_in_the_interval_which_is_wider_for_noisy_users(guest):
    model, train, test = moody()
    covered, widths = [], ([], [])
    for user in np.unique(test.users).tolist():
        state = model.fold_in(as_guest(train.history(user))) if guest else model.user_state(user)
        later = test.history(user)
        std = model.std(state, later.items, later.times)
        misses = np.abs(model.score(state, later.items, later.times) - later.values)
        covered.extend(misses <= HALF_WIDTH * std)
        widths[user % 2].extend(std)
    assert 0.87 < np.mean(covered) < 0.93
    assert np.mean(widths[1]) > 1.15 * np.mean(widths[0])


def test_the_fold_in_is_the_exact_posterior_mean():
    model, train, _ = moody()
    history = as_guest(train.history(3))
    state, known = model.fold_in(history), model.uncertainty
    times = np.append(history.times, history.times.max() + 60)
    items = np.append(history.items, np.uint32(7))
    design = np.column_stack((model.tastes.item_factors[items], np.ones(len(items))))
    means = design @ model.tastes.expect(history.items) + model.tastes.item_biases[items]
    means += model.item_paths.read(items, np.minimum(times, model.present))[0]
    joint = design @ model.tastes.covariance @ design.T
    for seconds, variance in zip(
        model.user_paths.timescales, model.user_paths.variances, strict=True
    ):
        joint += variance * np.exp(-np.abs(times[:, None] - times) / seconds)
    noise = np.diag(known.unit**2 * known.variances(state.noise, history.items))
    pulls = np.linalg.solve(joint[:-1, :-1] + noise, history.values - means[:-1])
    expected = means + joint[:, :-1] @ pulls
    np.testing.assert_allclose(model.score(state, items, times), expected, atol=0.01)


def test_a_known_user_moves_on_from_the_trained_state_and_a_mood_fades():
    model, train, _ = moody()
    history, trained = train.history(2), scores(model, model.user_state(2))
    np.testing.assert_allclose(scores(model, model.fold_in(history)), trained, atol=1e-5)
    unrated = np.setdiff1d(every_item(model.n_items), history.items)
    elated = model.fold_in(extended(history, unrated[:8], 7, NOW))
    now = (scores(model, elated, NOW + 60) - trained).mean()
    next_year = (scores(model, elated, NOW + 365 * DAY) - trained).mean()
    assert now > 1.5
    assert 0 < next_year < now / 2


def test_changed_or_deleted_ratings_are_forgotten():
    model, train, _ = moody()
    history, trained = train.history(2), scores(model, model.user_state(2))
    lowered = replace(history, values=history.values - 2)
    assert (scores(model, model.fold_in(lowered)) - trained).mean() < -1
    liked = train.select(train.values > 3)
    rises = [
        scores(model, model.fold_in(liked.history(user))) - scores(model, model.user_state(user))
        for user in range(20)
    ]
    assert np.mean(rises) > 0.2


def test_an_explanation_leaves_only_the_mood():
    model, train, _ = moody()
    history, later = as_guest(train.history(5)), NOW + 10_000 * DAY
    state = model.fold_in(history)
    base, contributions = model.explain(state, history, 11, later)
    assert base + contributions.sum() == pytest.approx(scores(model, state, later)[11], abs=1e-3)


def test_merging_recovers_a_product_from_turned_copies_of_it():
    rng = np.random.default_rng(0)
    users, items, hints = (rng.standard_normal((n, 5), np.float32) for n in (40, 30, 30))

    def turned():
        turn = np.eye(6, dtype=np.float32)
        turn[:5, :5] = np.linalg.qr(rng.normal(size=(5, 5)))[0]
        factors = users @ turn[:5, :5], items @ turn[:5, :5]
        prior = np.pad(hints, ((0, 0), (0, 1))) @ turn, 0 * turn[:2], np.eye(6, dtype=np.float32)
        return Tastes(users[:, 0], items[:, 0], *factors, *prior)

    merged = merge_tastes([turned(), turned()], [0.3, 0.7], 5, (np.ones(40), np.arange(1, 31)))
    after = merged.item_factors
    np.testing.assert_allclose(merged.user_factors @ after.T, users @ items.T, atol=1e-3)
    np.testing.assert_allclose(merged.hints[:, :-1] @ after.T, hints @ items.T, atol=1e-3)
    np.testing.assert_allclose(
        after @ merged.covariance[:-1, :-1] @ after.T, items @ items.T, atol=1e-3
    )


def test_more_sweeps_help_and_store_no_more():
    train, test = divided(matrix(tastes()))
    short, long = (fit("bayesian", train, sweeps=n, time_effects=False) for n in (8, 120))
    assert rmse(long, test) < rmse(short, test)
    assert stored_bytes(long) == stored_bytes(short)


def test_one_wild_rating_does_no_harm():
    train, test = divided(matrix(tastes()))
    wild = train.with_values(np.append(np.float32(1e9), train.values[1:]))
    assert rmse(fit("bayesian", wild), test) < 1.05 * rmse(fit("bayesian", train), test)


def test_rows_in_several_blocks_give_one_model_on_any_number_of_threads():
    data = matrix(tastes(n_users=1500))
    one, two, other = (
        fit("bayesian", data, Context(Pool(threads)), sweeps=8, seed=seed)
        for threads, seed in ((1, 0), (3, 0), (1, 1))
    )
    assert contents(one) == contents(two)
    assert rms(one.tastes.item_biases - other.tastes.item_biases) > 0
