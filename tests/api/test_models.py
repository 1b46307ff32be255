import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.models.registry import ALGORITHM_NAMES, algorithm
from tests.support.server import PATIENCE, eventually


def served(server, model):
    return server.get("/predict", user=1, item=1, model=model)["version"]


def test_unknown_ids_get_a_marked_fallback_in_order(films):
    pairs = [(1, 50), ("01", 50), ("1", "unknown"), ("1", "50"), ("x", "y")]
    answer = films.post("/predict", {"pairs": [{"user": u, "item": i} for u, i in pairs]})
    predictions = answer["predictions"]
    assert [p["source"] for p in predictions] == [
        "model",
        "fallback",
        "fallback",
        "model",
        "fallback",
    ]
    assert predictions[0] == predictions[3]
    assert predictions[0]["rating"] == films.get("/predict", user=1, item=50)["rating"]
    assert len({p["rating"] for p in predictions}) == 4
    assert all(1 <= p["rating"] <= 5 for p in predictions)
    assert "ranks items" in films.refusal(422, "GET", "/predict?user=1&item=1&model=ranking")


def test_a_pinned_version_outlasts_retraining_and_pruning(films):
    films.train("pinned", "baseline")
    films.post("/models/pinned/activate", {"version": 1})
    snapshots = len(list(films.data_dir.glob("snapshots/*")))
    assert [films.train("pinned")["live"] for _ in range(7)] == [False] * 7
    assert served(films, "pinned") == 1
    assert [v["version"] for v in films.get("/models/pinned/versions")] == [8, 7, 6, 5, 4, 1]
    eventually(lambda: len(list(films.data_dir.glob("snapshots/*"))) == snapshots + 5)
    assert "no version 2" in films.refusal(404, "POST", "/models/pinned/activate", {"version": 2})
    films.post("/models/pinned/activate", {"version": None})
    assert served(films, "pinned") == 8
    films.delete("/models/pinned")
    assert len(list(films.data_dir.glob("snapshots/*"))) == snapshots - 1
    films.refusal(404, "GET", "/topn?model=pinned")


def test_a_diverged_training_fails_while_the_old_version_serves(films):
    films.train("wild", "bias_svd")
    films.put("/models/wild", {"algorithm": "bias_svd", "params": {"learning_rate": 10}})
    job = films.post("/models/wild/train", wait=PATIENCE)
    assert job["status"] == "failed"
    assert "diverged" in job["error"]
    assert (films.get("/models/wild")["status"], served(films, "wild")) == ("failed", 1)


def test_requests_in_a_loop_see_whole_versions_through_retraining(films):
    films.train("busy", "bias_svd", validate=False)
    done, answers = threading.Event(), {}

    def ask():
        while not done.is_set():
            answer = films.get("/topn", user=1, model="busy", n=5)
            assert answers.setdefault(answer["version"], answer) == answer

    with ThreadPoolExecutor(2) as threads:
        askers = [threads.submit(ask) for _ in range(2)]
        try:
            for factors in (8, 40, 16):
                films.post("/ratings", {"user": 399, "item": f"extra-{factors}", "rating": 3})
                version = films.train("busy", "bias_svd", factors=factors)["version"]
                eventually(lambda version=version: version in answers, 10)
        finally:
            done.set()
    for asker in askers:
        asker.result()


def test_evaluation_scores_rows_without_folding_them_in(films):
    films.train("judged", "bias_svd")
    rows = [{"user": user, "item": films.top(user=user)[0], "rating": 1} for user in range(20, 30)]
    pairs = [{"user": row["user"], "item": row["item"]} for row in rows]
    predicted = films.post("/predict", {"pairs": pairs, "model": "judged"})["predictions"]
    mae = sum(row["rating"] - 1 for row in predicted) / len(rows)
    measured = films.post("/evaluate", {"test": rows, "model": "judged"})
    assert (measured["rows"], measured["trained_on"]) == (10, 0)
    assert measured["metrics"]["mae"] == pytest.approx(mae, abs=1e-5)

    films.post("/ratings", rows)
    later = films.get("/evaluate", model="judged")["since_training"]
    assert (later["rows"], later["mae"]) == (10, pytest.approx(mae, abs=1e-5))


def test_a_ranking_model_has_ranking_metrics_and_refuses_rmse(films):
    rows = [{"user": 40, "item": films.top(user=40)[0]}, {"user": "stranger", "item": "unknown"}]
    body = {"test": rows, "model": "ranking"}
    metrics = films.post("/evaluate", body)["metrics"]
    assert (metrics["hit_ratio"], "rmse" in metrics) == (0.5, False)
    assert "no RMSE" in films.refusal(422, "POST", "/evaluate", body | {"metrics": ["rmse"]})


def test_a_comparison_ranks_names_and_specs(films):
    entries = ["global_mean", "ratings", {"algorithm": "baseline", "params": {"epochs": 2}}]
    job = films.post("/evaluate/compare", {"models": entries, "split": "last"}, wait=PATIENCE)
    names = [entry["name"] for entry in job["result"]["entries"]]
    assert names == ["ratings", 'baseline {"epochs": 2}', "global_mean"]


def test_tuning_applies_better_parameters_on_request(films):
    poor = {"user_regularization": 1e5, "item_regularization": 1e5}
    films.put("/models/tuned", {"algorithm": "baseline", "params": poor})
    result = films.post("/models/tuned/tune", {"trials": 4, "apply": True}, wait=PATIENCE)["result"]
    assert films.get("/models/tuned")["params"] == result["params"] != poor
    assert films.get(f"/jobs/{result['training_job']}", wait=PATIENCE)["result"]["live"]


def test_every_algorithm_answers_alike_after_a_restart(serve):
    server = serve("--demo")
    assert [entry["name"] for entry in server.get("/algorithms")] == list(ALGORITHM_NAMES)
    for name in ALGORITHM_NAMES:
        server.train(name, name, validate=False, seed=7)
    server.post("/ratings", [{"user": "new", "item": item, "rating": item} for item in range(1, 6)])

    def answers(name):
        for user in ("1", "new", "stranger"):
            asked = {"model": name, "user": user}
            yield server.top(**asked)
            yield server.get("/explain", **asked, item=9)["score"]
            if algorithm(name).task == "rating":
                yield server.get("/predict", **asked, item=9, timestamp="2030-01-01")["rating"]
        yield [entry["item"] for entry in server.get("/similar", model=name, item=9)["items"]]

    before = {name: list(answers(name)) for name in ALGORITHM_NAMES}
    server.restart()
    for name in ALGORITHM_NAMES:
        # A list is scored at the time of its request, which has moved on.
        close = [pytest.approx(a, abs=1e-3) if isinstance(a, float) else a for a in before[name]]
        assert list(answers(name)) == close, name
