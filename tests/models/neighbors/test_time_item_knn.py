from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

from app.data.splits import Split
from app.data.timestamps import DAY
from app.models.context import Context
from app.models.neighbors.decay import Ballots, Curve, learn_curve
from tests.support.generated import START, feedback, matrix
from tests.support.neighborhoods import dense, dense_baseline, dense_graph
from tests.support.trials import fit, rmse, trained_scores

YEAR = 365 * DAY
RANDOM = Split(method="random")


def drifting(n_users=400, n_items=60, per_user=40):
    """Each user's taste turns half way round in a year."""
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(n_users), per_user)
    items = rng.random((n_users, n_items)).argsort(axis=1)[:, :per_user].ravel()
    ages = rng.random(len(users))
    tastes = rng.uniform(0, 2 * np.pi, n_users)[users] + np.pi * ages
    ratings = 3 + 1.5 * np.cos(tastes - 2 * np.pi * items / n_items)
    return matrix(feedback(users, items, rng.normal(ratings, 0.2), START + YEAR * ages))


@pytest.fixture(scope="module")
def split():
    data = drifting()
    (held_out,) = RANDOM.test_masks(data)
    return data.select(~held_out), data.select(held_out)


@pytest.mark.parametrize("centered", [True, False])
def test_decay_follows_a_planted_drift(split, centered):
    train, test = split
    fading, timeless = (
        fit("time_item_knn", train, Context(split=RANDOM), centered=centered, time_decay=decay)
        for decay in (True, False)
    )
    assert rmse(fading, test) < 0.8 * rmse(timeless, test)
    assert 10 < fading.details()["beta_days"] < 365
    assert timeless.details()["beta_days"] is None

    mirrored = replace(test, times=2 * START + YEAR - test.times)
    assert rmse(fading, mirrored) > 1.5 * rmse(fading, test)
    assert rmse(timeless, mirrored) == rmse(timeless, test)


@pytest.mark.parametrize(("centered", "damping"), [(True, None), (False, 0)])
def test_scores_match_numpy(centered, damping):
    data = drifting(n_users=100, n_items=30, per_user=20)
    data = replace(data, times=np.where(data.items == 4, np.nan, data.times))
    model = fit("time_item_knn", data, neighbors=12, centered=centered, damping=damping)
    learned, asked_at = model.details(), START + YEAR / 3
    assert learned["ratings_without_time"] == (data.items == 4).sum()

    ratings, baseline, similarities = dense(data), dense_baseline(data), dense_graph(model.graph)
    days = np.nan_to_num(np.abs(dense(data, data.times) - asked_at)) / DAY
    faded = similarities * np.exp(-days / learned["beta_days"])[:, None]  # user, item, neighbour
    weights = expit(learned["delta"] * faded + learned["gamma"])
    weights *= (similarities > 0) & np.isfinite(ratings)[:, None]
    sums = np.einsum("uij,uj->ui", weights, np.nan_to_num(ratings - centered * baseline))
    expected = centered * baseline + sums / (weights.sum(axis=2) + learned["damping"])
    scores = trained_scores(model, range(data.n_users), asked_at)
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def planted_ballots(curve, n_targets):
    rng = np.random.default_rng(0)
    similarities, gaps = rng.uniform(0, 0.5, (n_targets, 8)), rng.uniform(0, YEAR, (n_targets, 8))
    votes = rng.normal(size=gaps.shape)
    faded = similarities * np.exp(-gaps / curve.lifetime)
    weights = expit(curve.steepness * faded + np.log(curve.odds))
    targets = (weights * votes).sum(axis=1) / (weights.sum(axis=1) + curve.damping)
    pairs = np.repeat(np.arange(n_targets), 8)
    return Ballots(targets, pairs, similarities.ravel(), gaps.ravel(), votes.ravel())


def test_the_gradient_matches_finite_differences():
    ballots = planted_ballots(Curve(12, 90 * DAY, 0.1, 0.5), 50)
    curve = Curve(5, 30 * DAY, 0.3, 2)
    slopes = approx_fprime(np.log(curve), lambda logs: ballots.loss(Curve(*np.exp(logs)))[0], 1e-7)
    np.testing.assert_allclose(ballots.loss(curve)[1], slopes, rtol=1e-4)


def test_a_planted_curve_is_recovered():
    planted = Curve(12, 90 * DAY, 0.1, 0.5)
    learned = learn_curve(planted_ballots(planted, 3000), {}, Context())
    np.testing.assert_allclose(learned, planted, rtol=0.1)
