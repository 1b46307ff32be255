"""What sets each factor model for ratings apart, and what they do about noise."""

import numpy as np
import pytest

from app.compute.pool import Pool
from app.models.factors.implied import ImpliedTastes, shares_of
from tests.support.generated import EVENT, matrix, tastes
from tests.support.trials import NOW, fit, rms, rmse, trained_scores, trial

TRAIN, TEST = trial("baseline").train, trial("baseline").test
ADAPTIVE = ["bias_svd", "als", "svdpp", "tensor_svd", "time_svdpp"]


def divided(data):
    held_out = np.random.default_rng(0).random(len(data)) < 0.2
    return data.select(~held_out), data.select(held_out)


def test_funk_svd_is_a_product_and_nothing_else():
    model = fit("funk_svd", TRAIN, factors=3)
    scores = trained_scores(model, range(TRAIN.n_users))
    assert np.linalg.matrix_rank(scores, tol=1e-2) == 3
    np.testing.assert_allclose(scores, model.user_factors @ model.item_factors.T, atol=1e-5)


@pytest.mark.parametrize("shift", [-1000, -3.3, 1000])
def test_funk_svd_copes_with_any_mean(shift):
    train, test = (rows.with_values(rows.values + shift) for rows in (TRAIN, TEST))
    assert rmse(fit("funk_svd", train, factors=8), test) < 1.03 * rmse(
        trial("baseline").model, TEST
    )


def test_funk_svd_tells_items_apart_despite_their_common_mean():
    cosines = fit("funk_svd", TRAIN, factors=8).similar(np.array([3], np.uint32), NOW)
    assert cosines.argmax() == 3
    assert cosines.min() < -0.5


@pytest.mark.parametrize("factors", [3, 16])
def test_als_reaches_the_point_where_each_side_is_the_other_s_ridge_solution(factors):
    model = fit("als", TRAIN, factors=factors, epochs=60)
    errors = TRAIN.values - model.score_pairs(TRAIN.users, TRAIN.items, TRAIN.times)
    for user in range(1, 20):
        offset, vector = model.fold_in(TRAIN.history(user))
        assert offset == pytest.approx(model.user_offsets[user], abs=2e-3)
        np.testing.assert_allclose(vector, model.user_factors[user], atol=2e-3)
    for item in range(10):
        rated = TRAIN.items == item
        pull = errors[rated] @ model.user_factors[TRAIN.users[rated]] / TRAIN.values.var()
        penalty = model.penalties.on_factors(rated.sum())
        np.testing.assert_allclose(pull / penalty, model.item_factors[item], atol=5e-3)


def filled(data, fill):
    ratings = np.full((data.n_users, data.n_items), np.nan)
    ratings[data.users, data.items] = data.values
    axis = {"global": None, "user": 1, "item": 0}[fill]
    return np.where(np.isnan(ratings), np.nanmean(ratings, axis, keepdims=True), ratings)


@pytest.mark.parametrize("fill", ["global", "user", "item"])
@pytest.mark.parametrize(("n_users", "rank"), [(60, 1), (60, 5), (60, 20), (60, 99), (9, 12)])
def test_truncated_svd_equals_the_dense_decomposition(fill, n_users, rank):
    data = matrix(tastes(n_users=n_users, n_items=20, per_user=8))
    left, values, right = np.linalg.svd(filled(data, fill), full_matrices=False)
    expected = left[:, :rank] * values[:rank] @ right[:rank]
    model = fit("truncated_svd", data, factors=rank, fill=fill)
    np.testing.assert_allclose(trained_scores(model, range(data.n_users)), expected, atol=1e-3)
    folded = model.score_all(model.fold_in(data.history(2)), NOW)
    np.testing.assert_allclose(folded, expected[2], atol=1e-3)


def test_implied_tastes_converge_to_the_ridge_solution():
    vectors = np.random.default_rng(0).normal(size=(TRAIN.n_users, 16)).astype(np.float32)
    rated = np.zeros((TRAIN.n_users, TRAIN.n_items))
    rated[TRAIN.users, TRAIN.items] = TRAIN.user_counts[TRAIN.users] ** -0.5
    expected = np.linalg.solve(
        rated.T @ rated + 3 * np.eye(TRAIN.n_items), rated.T @ vectors[:, :5]
    )
    implied = ImpliedTastes(TRAIN, 5, 3, Pool(1))
    for _ in range(40):
        implied.refit(vectors)
    np.testing.assert_allclose(implied.item_factors[:, :5], expected, atol=1e-4)
    np.testing.assert_allclose(implied.tastes[:, :5], rated @ expected, atol=1e-4)
    assert not implied.tastes[:, 5:].any()


def test_svdpp_learns_from_what_was_rated():
    data = matrix(tastes(n_users=1500, n_items=80, per_user=8, kind=EVENT))
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(data.n_items, 2))
    choices = np.zeros((data.n_users, 2))
    np.add.at(choices, data.users, hidden[data.items] / 8**0.5)
    liking = (choices[data.users] * rng.normal(size=(data.n_items, 2))[data.items]).sum(axis=1)
    values = 0.5 * liking + rng.normal(0, 0.5, len(data))
    train, test = divided(data.with_values(values.astype(np.float32)))
    plain, *choosy = (
        rmse(fit(name, train, factors=8), test) for name in ("bias_svd", "svdpp", "factored_knn")
    )
    assert max(choosy) < 0.98 * plain


@pytest.mark.parametrize("user_factors", [False, True])
def test_factored_knn_scores_by_its_formula(user_factors):
    model = fit("factored_knn", TRAIN, factors=6, user_factors=user_factors)
    implied = shares_of(model.implied_factors, TRAIN.history(4)).sum(axis=0)
    x, q, p = model.item_factors[:, :6], model.item_factors[:, 6:], model.user_factors[4, 6:]
    expected = model.user_offsets[4] + model.item_biases + x @ implied[:6] + q @ p
    np.testing.assert_allclose(trained_scores(model, [4])[0], expected, atol=1e-4)
    assert (q @ p).any() == user_factors


@pytest.mark.parametrize("name", ADAPTIVE)
def test_penalties_rise_on_noise_and_only_then(name):
    data = matrix(tastes(n_users=600, n_items=200, per_user=80))
    plain = fit(name, data, factors=16, prior=2)
    assert plain.details()["prior"] == 2

    strays = np.where(np.random.default_rng(1).random(len(data)) < 0.05, 660, 1)
    train, test = divided(data.with_values(strays.astype(np.float32)))
    adapted, fixed = (fit(name, train, factors=16, prior=2, adaptive=on) for on in (True, False))
    assert adapted.details()["prior"] > fixed.details()["prior"] == 2
    best = rms(test.values - train.mean)
    assert rmse(adapted, test) - best < 0.7 * (rmse(fixed, test) - best)


@pytest.mark.parametrize("name", ["funk_svd", "bias_svd", "als", "time_svdpp"])
def test_the_largest_prior_leaves_the_factors_idle(name):
    error = rmse(fit(name, TRAIN, factors=8, prior=1000), TEST)
    assert rmse(trial("baseline").model, TEST) * 0.98 < error < 1.02 * rms(TEST.values - TRAIN.mean)
