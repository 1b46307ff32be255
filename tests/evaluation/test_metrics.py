import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from app.compute.pool import Pool
from app.data.event_types import EventType, EventTypes
from app.data.feedback import NO_FEEDBACK, of_user
from app.data.splits import Split
from app.evaluation.metrics import evaluate
from app.models.context import Context
from app.models.popular import Popular
from app.models.recommender import train
from app.models.registry import Spec
from tests.support.generated import EVENT, RULES, feedback, tastes

RANKING_METRICS = {"hit_ratio", "percentile_rank", "precision", "recall", "ndcg", "coverage"}


def fit(algorithm, rows):
    return train(Spec(algorithm=algorithm), rows, RULES, Context())


def run(recommender, test, stored, types=RULES.types, threads=1, **options):
    history_of = partial(of_user, stored)
    return evaluate(recommender, test, history_of, types, Context(Pool(threads)), **options)


def events(users, items, values=1):
    return feedback(users, items, values, kind=EVENT)


def halves(rows):
    return next(Split(method="random", fraction=0.2).divide(rows))


def ladder(scores):
    """User 1 has seen item 0, user 2 every item; the items score as given."""
    size = len(scores)
    rows = events([1] + [2] * size, [0, *range(size)])
    return replace(fit("popular", rows), model=Popular(np.array(scores, np.float32))), rows


def plain_ranking_metrics(recommender, stored, wanted, n):
    """From serving's own lists, one user at a time. Scores must not tie."""
    model, keys = recommender.model, recommender.items.keys
    per_user, hits, ranks, listed = [], 0, 0.0, set()
    for user in np.unique(wanted["user"]).tolist():
        own = of_user(wanted, user)
        state = model.user_state(recommender.users.find(user))
        seen = recommender.items.find_all(of_user(stored, user)["item"])
        seen = seen[seen >= 0].astype(np.uint32)
        order = keys[model.top_n(state, 0.0, recommender.listable, seen, len(keys))[0]].tolist()
        found = np.isin(order[:n], own["item"])
        discounts = 1 / np.log2(np.arange(n) + 2)
        ndcg = discounts[found].sum() / discounts[: len(own)].sum()
        per_user.append((found.sum() / n, found.sum() / len(own), ndcg))
        hits += found.sum()
        listed.update(order[:n])
        for item, strength in own[["item", "value"]].tolist():
            ranks += strength * (order.index(item) / (len(order) - 1) if item in order else 0.5)
    return dict(zip(("precision", "recall", "ndcg"), np.mean(per_user, axis=0), strict=True)) | {
        "hit_ratio": hits / len(wanted),
        "percentile_rank": ranks / wanted["value"].sum(),
        "coverage": len(listed) / len(keys),
    }


@pytest.mark.parametrize(("algorithm", "n"), [("implicit_als", 10), ("bias_svd", 3)])
def test_ranking_metrics_match_the_lists_that_serving_gives(algorithm, n):
    training, test = halves(tastes(n_users=300, n_items=400))
    recommender = fit(algorithm, training)
    wanted = RULES.types.liked_pairs(test, recommender.lens.scale, {})
    shuffled = np.random.default_rng(0).permutation(test)

    result = run(recommender, shuffled, training, n=n, ranking=True)

    expected = plain_ranking_metrics(recommender, training, wanted, n)
    assert {name: result.metrics[name] for name in RANKING_METRICS} == pytest.approx(expected, 1e-4)
    assert result == run(recommender, test, training, threads=2, n=n, ranking=True)


@pytest.mark.parametrize(("low", "high"), [(1, 5), (0, 1), (0, 10), (-10, 10)])
def test_errors_are_clipped_in_the_callers_units_and_count_fallbacks(low, high):
    rows = tastes()
    rows["value"] = low + (rows["value"] - 1) / 4 * (high - low)
    training, test = halves(rows)
    test["user"][:7], test["item"][-5:] = 9_000, np.arange(5) + 9_000
    recommender = fit("bias_svd", training)

    result = run(recommender, test, training)

    raw, _ = recommender.predict(test["user"], test["item"], test["time"])
    assert raw.max() > high
    errors = np.clip(raw, low, high) - test["value"]
    expected = {"rmse": np.sqrt(np.mean(errors**2)), "mae": np.abs(errors).mean()}
    assert result.metrics == pytest.approx(expected, 1e-5)
    assert (result.rows, result.fallbacks, result.trained_on, result.n) == (len(test), 12, 0, None)


def test_constant_scores_do_as_well_as_chance():
    recommender, rows = ladder(np.zeros(101))
    for item in (1, 100):
        metrics = run(recommender, events([1], [item]), rows).metrics
        assert metrics["percentile_rank"] == 0.5
        assert metrics["hit_ratio"] == pytest.approx(10 / 100)


def test_more_relevant_items_than_n_and_a_user_with_no_test_rows():
    recommender, rows = ladder(-np.arange(50))
    result = run(recommender, events([1] * 30, range(1, 31)), rows)
    assert result.metrics["ndcg"] == pytest.approx(1)
    assert result.metrics["recall"] == pytest.approx(10 / 30)
    assert (result.users, result.skipped_users) == (1, 1)


def test_a_ranking_model_has_no_rmse():
    training, test = halves(tastes())
    result = run(fit("popular", training), test, training)
    assert set(result.metrics) == RANKING_METRICS
    assert result.ignored_rows == np.count_nonzero(test["value"] < 3)


def test_an_unknown_item_is_a_miss_at_the_middle_rank_weighed_by_strength():
    recommender, rows = ladder(-np.arange(50))
    result = run(recommender, events([1, 1, 1], [1, 1, 900], [2, 1, 1]), rows)
    assert result.metrics["hit_ratio"] == 0.5
    assert result.metrics["percentile_rank"] == (3 * 0 + 1 * 0.5) / 4
    assert (result.rows, result.ignored_rows, result.fallbacks) == (2, 1, 1)


def test_an_unknown_user_gets_the_popular_items_less_what_they_have_seen():
    rows = events([1, 2, 3, 1, 2, 1], [7, 7, 7, 8, 8, 9])
    recommender = replace(fit("popular", rows), model=Popular(np.arange(3, dtype=np.float32)))
    assert run(recommender, events([50], [7]), rows, n=1).metrics["hit_ratio"] == 1
    result = run(recommender, events([50], [8]), events([50], [7]), n=1)
    assert (result.metrics["hit_ratio"], result.fallbacks) == (1, 1)


def test_only_types_that_hide_are_hidden():
    recommender, rows = ladder(-np.arange(50))
    views = EventTypes([EventType("view", hide_days=0)])
    assert run(recommender, events([1], [1]), rows, n=1).metrics["hit_ratio"] == 1
    assert run(recommender, events([1], [1]), rows, views, n=1).metrics["hit_ratio"] == 0


@pytest.mark.parametrize("algorithm", ["bias_svd", "implicit_als"])
def test_stored_test_rows_are_counted_but_neither_hidden_nor_folded_in(algorithm):
    rows = tastes()
    training, test = halves(rows)
    recommender = fit(algorithm, training)
    apart, stored = (run(recommender, test, known, ranking=True) for known in (training, rows))
    assert stored.metrics == apart.metrics
    assert (apart.trained_on, stored.trained_on) == (0, stored.rows)


def test_a_sample_of_users_limits_only_the_lists():
    training, test = halves(tastes())
    assert run(fit("popular", training), test, training, max_users=20).users == 20
    rater = fit("baseline", training)
    assert run(rater, test, training, ranking=True, max_users=20).rows == len(test)


@pytest.mark.parametrize("algorithm", ["baseline", "popular"])
def test_nothing_to_score_gives_no_metrics(algorithm):
    rows = tastes()
    useless = events([1], [1]) if algorithm == "baseline" else feedback([1], [1], 1)
    for test in (NO_FEEDBACK, useless):
        result = run(fit(algorithm, rows), test, rows)
        assert (result.metrics, result.rows, result.ignored_rows) == ({}, 0, len(test))


def test_twenty_thousand_users_and_items_need_no_dense_array():
    keys = np.arange(20_000)
    rows = events(keys, keys)
    recommender = fit("popular", rows)
    run(recommender, rows[:1], rows)
    tracemalloc.start()
    result = run(recommender, events(keys, np.roll(keys, 1)), rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.users == 20_000
    assert peak < 4 * 20_000**2 / 20
