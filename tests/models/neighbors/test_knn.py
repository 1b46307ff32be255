import tracemalloc

import numpy as np
import pytest

from app.models.contract import every_item
from tests.support.generated import feedback, matrix, tastes
from tests.support.neighborhoods import dense, dense_baseline, dense_graph, row_similarities
from tests.support.trials import NOW, as_guest, fit, rms, trained_scores, trial

BOTH = pytest.mark.parametrize("name", ["user_knn", "item_knn"])
PLAIN = {"rule": "overall", "similarity": "pearson", "shrinkage": 0}


@pytest.fixture(scope="module")
def data():
    """Real-valued ratings, so that no two similarities tie."""
    rows = matrix(tastes(n_users=40, n_items=30, per_user=18))
    noise = np.random.default_rng(0).normal(0, 0.3, len(rows))
    return rows.with_values((rows.values + noise).astype(np.float32))


def twin(data, name, similarity, stored, limit, center, power, damping, floor=0):
    """Rows are what is compared, so items are handled by transposing."""
    turn = np.asarray if name == "user_knn" else np.transpose
    ratings, baseline = turn(dense(data)), turn(dense_baseline(data))
    own_means = np.nanmean(ratings, axis=1, keepdims=True)
    taken_off = {
        "cosine": 0,
        "pearson": own_means,
        "adjusted_cosine": np.nanmean(ratings, axis=0),
        "pearson_baseline": baseline,
    }
    centers = baseline if center == "baseline" else own_means
    residuals, scores = ratings - centers, np.zeros_like(ratings)
    for row, close in enumerate(row_similarities(ratings - taken_off[similarity], 5)):
        order = np.argsort(-close)
        neighbors = order[(close[order] > floor) & (close[order] != 0)][:stored]
        for column in range(ratings.shape[1]):
            voters = neighbors[np.isfinite(ratings[neighbors, column])][:limit]
            weights = np.sign(close[voters]) * np.abs(close[voters]) ** power
            if len(voters):
                total = np.abs(weights).sum() + damping
                scores[row, column] = weights @ residuals[voters, column] / total
    return turn(centers + scores)


def assert_scores(model, expected):
    np.testing.assert_allclose(trained_scores(model, range(len(expected))), expected, atol=1e-4)
    users, items = np.indices(expected.shape, np.uint32).reshape(2, -1)
    pairs = model.score_pairs(users, items, np.full(len(users), NOW))
    np.testing.assert_allclose(pairs, expected.ravel(), atol=1e-4)


@BOTH
@pytest.mark.parametrize("similarity", ["cosine", "pearson", "adjusted_cosine", "pearson_baseline"])
def test_both_rules_match_numpy(data, name, similarity):
    common = {"similarity": similarity, "shrinkage": 5, "neighbors": 4}
    textbook = fit(name, data, rule="overall", **common)
    assert_scores(textbook, twin(data, name, similarity, 4, 4, "mean", 1, 0))
    stronger = fit(name, data, candidates=12, damping=0.2, **common)
    assert_scores(stronger, twin(data, name, similarity, 12, 4, "baseline", 2, 0.2))


@BOTH
def test_opposites_vote_against_when_they_are_let_in(data, name):
    model = fit(name, data, shrinkage=5, min_similarity=-1, center="mean", damping=0)
    assert (model.graph.values < 0).any()
    assert_scores(model, twin(data, name, "pearson_baseline", 50, 50, "mean", 2, 0, floor=-1))


def test_pearson_takes_off_overall_means():
    users, items, ratings = [1, 1, 1, 2, 2], [1, 2, 3, 1, 2], [1, 2, 5, 1, 2]
    by_users = fit("user_knn", matrix(feedback(users, items, ratings)), **PLAIN)
    by_items = fit("item_knn", matrix(feedback(items, users, ratings)), **PLAIN)
    for model in by_users, by_items:
        np.testing.assert_allclose(dense_graph(model.graph), [[0, 0.394], [0.394, 0]], atol=5e-4)


@pytest.mark.parametrize(
    ("similarity", "rating"), [("pearson", 3), ("pearson", 0), ("pearson", 0.1), ("cosine", 0)]
)
def test_a_constant_user_is_like_nobody(data, similarity, rating):
    constant = data.with_values(np.where(data.users == 0, np.float32(rating), data.values))
    model = fit("user_knn", constant, **PLAIN | {"similarity": similarity, "min_similarity": -1})
    similarities = dense_graph(model.graph)
    assert not similarities[0].any()
    assert not similarities[:, 0].any()
    for state in model.user_state(0), model.fold_in(as_guest(constant.history(0))):
        np.testing.assert_allclose(model.score_all(state, NOW), rating)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("user_knn", {"neighbors": 5}),
        ("user_knn", {"rule": "overall", "similarity": "adjusted_cosine"}),
        ("item_knn", {"neighbors": 3}),
        ("item_knn", {"rule": "overall", "similarity": "cosine"}),
        ("time_item_knn", {}),
        ("time_item_knn", {"centered": False}),
        ("learned_knn", {}),
        ("learned_knn", {"centered": False}),
    ],
)
def test_folding_in_and_explaining_are_exact(data, name, params):
    model, history = fit(name, data, **params), data.history(7)
    state = model.fold_in(history)
    scores = model.score_all(state, NOW)
    np.testing.assert_allclose(scores, model.score_all(model.user_state(7), NOW), atol=1e-4)
    parts = [model.explain(state, history, item, NOW) for item in range(data.n_items)]
    np.testing.assert_allclose([base + shares.sum() for base, shares in parts], scores, atol=1e-4)
    assert any(shares.any() for _, shares in parts)


@pytest.mark.parametrize("name", ["user_knn", "item_knn", "time_item_knn", "learned_knn"])
def test_users_left_out_of_training_gain_nearly_as_much(name):
    train, test = trial(name).train, trial(name).test
    newcomers = range(1, 21)

    def error(model, state_of):
        errors = [
            model.score(state_of(user), wanted.items, wanted.times) - wanted.values
            for user, wanted in zip(newcomers, map(test.history, newcomers), strict=True)
        ]
        return rms(np.concatenate(errors))

    without, retrained = fit(name, train.select(train.users > newcomers[-1])), trial(name).model
    unknown = error(without, without.user_state)
    folded = error(without, lambda user: without.fold_in(as_guest(train.history(user))))
    assert unknown - folded > 0.85 * (unknown - error(retrained, retrained.user_state)) > 0


@BOTH
def test_similar_is_the_mean_similarity_to_the_given_items(data, name):
    similarities = row_similarities((dense(data) - dense_baseline(data)).T, 5)
    model = fit(name, data, shrinkage=5, amplification=1)
    expected = similarities[[2, 9]].clip(min=0).mean(axis=0)
    np.testing.assert_allclose(model.similar(np.array([2, 9], np.uint32), NOW), expected, atol=1e-5)


@BOTH
def test_very_many_short_rows_train_in_memory_that_follows_the_data(name):
    trial(name)  # Compiling allocates too.
    many = np.repeat(np.arange(150_000), 2)
    rng = np.random.default_rng(0)
    few = 2 * rng.integers(2_500, size=len(many)) + np.arange(len(many)) % 2
    pairs = (many, few) if name == "user_knn" else (few, many)
    data = matrix(feedback(*pairs, rng.integers(1, 6, len(many))))
    tracemalloc.start()
    try:
        model = fit(name, data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 500 * len(data)
    state, items = model.user_state(0), every_item(data.n_items)[:50]
    expected = model.score(state, items, np.full(len(items), NOW))
    np.testing.assert_allclose(model.score_all(state, NOW)[:50], expected, atol=1e-5)
