"""The fold-in that the factor models for ratings share, and its explanation."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from app.data.interactions import History
from app.models.contract import every_item
from tests.support.trials import NOW, as_guest, fit, rms, trial

VARIANTS = {
    name: (name, {})
    for name in ["funk_svd", "bias_svd", "als", "svdpp", "factored_knn", "tensor_svd", "time_svdpp"]
} | {
    "factored_knn with user factors": ("factored_knn", {"user_factors": True, "factors": 6}),
    **{f"truncated_svd by {by}": ("truncated_svd", {"fill": by}) for by in ("user", "item")},
}
every_variant = pytest.mark.parametrize("variant", VARIANTS)
# Filling by user makes every residual depend on every rating, through the user's mean.
usual_variants = pytest.mark.parametrize("variant", [v for v in VARIANTS if "by user" not in v])
TRAIN, TEST = trial("baseline").train, trial("baseline").test


@cache
def model_of(variant):
    name, params = VARIANTS[variant]
    return fit(name, TRAIN, **{"factors": 8} | params)


def busy_history():
    """All on two days, so that the terms of a day take part."""
    history = as_guest(TRAIN.history(3))
    return replace(history, times=np.sort(history.times)[[0, -1]][history.items % 2])


@every_variant
def test_an_explanation_leaves_no_rest(variant):
    model, history = model_of(variant), busy_history()
    state = model.fold_in(history)
    for time in NOW, history.times[0], np.nan:
        scores = model.score_all(state, time)
        for item in range(0, model.n_items, 7):
            base, contributions = model.explain(state, history, item, time)
            assert contributions.any()
            assert base + contributions.sum() == pytest.approx(scores[item], abs=1e-4)


@usual_variants
def test_changing_one_rating_changes_only_its_contribution(variant):
    model, history = model_of(variant), busy_history()
    changed = replace(history, values=history.values + 2 * (history.items == history.items[4]))
    before, after = (
        model.explain(model.fold_in(past), past, 9, NOW).contributions
        for past in (history, replace(changed, values=changed.values.astype(np.float32)))
    )
    assert list(np.flatnonzero(np.abs(after - before) > 1e-6)) == [4]


def test_the_fold_in_is_the_closed_form():
    model, history = model_of("svdpp"), TRAIN.history(6)
    count, traits = len(history.items), model.item_factors[history.items]
    implied = model.implied_factors[history.items].sum(axis=0) / count**0.5
    residuals = history.values - model.mean - model.item_biases[history.items] - traits @ implied
    features = np.c_[np.ones(count), traits]
    on_factors = model.penalties.regularization * count + model.penalties.prior
    penalties = np.diag([model.penalties.bias] + [on_factors] * traits.shape[1])
    weights = np.linalg.solve(features.T @ features + penalties, features.T @ residuals)
    offset, vector = model.fold_in(history)
    np.testing.assert_allclose([offset - model.mean, *vector - implied], weights, atol=1e-5)


@usual_variants
def test_folding_in_recovers_most_of_what_retraining_gains(variant):
    name, params = VARIANTS[variant]
    without = fit(name, TRAIN.select(TRAIN.users % 8 != 1), **{"factors": 8} | params)
    test = TEST.select(TEST.users % 8 == 1)
    folded = [
        without.score(without.fold_in(TRAIN.history(user)), rows.items, rows.times)
        for user in np.unique(test.users).tolist()
        for rows in [test.history(user)]
    ]
    stale, retrained = (
        rms(model.score_pairs(test.users, test.items, test.times) - test.values)
        for model in (without, model_of(variant))
    )
    assert stale - rms(np.concatenate(folded) - test.values) > 0.85 * (stale - retrained) > 0


@pytest.mark.parametrize("name", ["funk_svd", "bias_svd", "als", "time_svdpp"])
def test_one_rating_folds_in_without_any_penalty(name):
    model = fit(name, TRAIN, factors=8, regularization=0, prior=0, adaptive=False)
    one = History(
        np.array([2], np.uint32), np.array([5], np.float32), np.array([NOW]), np.arange(1)
    )
    scores = model.score(model.fold_in(one), every_item(model.n_items), np.full(model.n_items, NOW))
    assert scores[2] == pytest.approx(5, abs=0.01)
    assert np.isfinite(scores).all()
