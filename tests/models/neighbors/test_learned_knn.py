import numpy as np
import pytest

from app.models.baseline import default_baseline
from tests.support.generated import matrix, tastes
from tests.support.neighborhoods import dense, dense_baseline, dense_graph
from tests.support.trials import fit, rmse, trained_scores, trial


def descend(data, links, centered, rates, regularization, prior):
    """One rating at a time, with its share taken out of the user's bias."""
    residuals = dense(data) - dense_baseline(data)
    votes = residuals if centered else dense(data)
    rated, unit = np.isfinite(votes), np.nanmean(votes**2) ** 0.5
    uses, weights = rated.T.astype(float) @ rated, np.zeros(links.shape)
    for rate in rates:
        for user, item in zip(data.users, data.items, strict=True):
            others, used = rated[user].sum() - 1, links[item] & rated[user]
            shift = residuals[user, item] / (others + default_baseline(data).user_regularization)
            features = (votes[user, used] + centered * shift) / others**0.5 / unit
            error = residuals[user, item] + shift - weights[item, used] @ features
            weights[item, used] += rate * error * features
            weights[item, used] /= 1 + rate * (regularization + prior / uses[item, used])
    return weights / unit, np.nan_to_num(votes)


@pytest.mark.parametrize("centered", [True, False])
def test_weights_and_scores_match_numpy(centered):
    data = matrix(tastes(n_users=40, n_items=20, per_user=10))
    steps = {"epochs": 2, "learning_rate": 0.2, "decay": 0.5, "regularization": 0.01, "prior": 2}
    model = fit("learned_knn", data, neighbors=6, centered=centered, **steps)
    learned = dense_graph(model.graph)
    assert (learned != 0).sum(axis=1).tolist() == [6] * data.n_items
    assert not learned.diagonal().any()

    weights, votes = descend(data, learned != 0, centered, [0.2, 0.1], 0.01, 2)
    np.testing.assert_allclose(learned, weights, atol=1e-5)
    expected = dense_baseline(data) + votes @ weights.T / np.sqrt(data.user_counts)[:, None]
    np.testing.assert_allclose(trained_scores(model, range(data.n_users)), expected, atol=1e-4)


def test_the_prior_rises_where_there_is_nothing_to_learn():
    planted, rng = trial("learned_knn"), np.random.default_rng(0)
    train, test = (
        rows.with_values(rng.permutation(rows.values)) for rows in (planted.train, planted.test)
    )
    model = fit("learned_knn", train)
    assert model.details()["prior"] > planted.model.details()["prior"]
    assert rmse(model, test) < 1.003 * rmse(default_baseline(train), test)
