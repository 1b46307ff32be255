"""From an empty service to recommendations, with no training call."""

from tests.support.generated import EVENT, as_csv, tastes
from tests.support.server import eventually


def test_an_import_is_all_it_takes(serve, database_url):
    server = serve(auto_train=None, database_url=database_url)
    assert server.get("/topn", user=1) == {
        "model": "ranking",
        "version": None,
        "source": "fallback",
        "items": [],
    }
    assert "/models/ratings/train" in server.refusal(409, "GET", "/predict?user=1&item=1")

    assert server.import_text(as_csv(tastes()))["result"]["accepted"] == 5_000
    assert server.get("/predict", user=1, item=50)["source"] == "model"
    assert server.get("/topn", user=1)["source"] == "model"
    validation = server.get("/evaluate")["validation"]
    assert validation["rmse"] < 0.8 * validation["baseline"]["rmse"]

    def versions(name):
        return [version["algorithm"] for version in server.get(f"/models/{name}/versions")]

    eventually(lambda: versions("ratings") == ["auto_rating", "bias_svd"])
    eventually(lambda: versions("ranking") == ["auto_ranking", "implicit_als"])
    server.post("/ratings", {"user": "new", "item": 1, "rating": 5})
    eventually(lambda: server.get("/predict", user="new", item=2)["source"] == "model")


def test_a_shop_with_only_events_ranks_while_ratings_stays_idle(serve):
    server = serve(auto_train=None)
    rows = tastes(kind=EVENT)
    server.post("/events", [{"user": int(r["user"]), "item": int(r["item"])} for r in rows])
    eventually(lambda: server.get("/topn", user=1)["source"] == "model")
    assert server.get("/models/ratings")["status"] == "idle"
    assert server.train("ratings")["version"] is None
    accuracy = server.get("/evaluate")
    assert accuracy["model"] == "ranking"
    assert accuracy["validation"]["ndcg"] > accuracy["validation"]["baseline"]["ndcg"]


def test_before_any_training_the_most_liked_items_are_listed(serve):
    server = serve("--no-worker")
    pairs = ["ua", "va", "wa", "ub", "vb", "uc"]
    server.post("/events", [{"user": user, "item": item} for user, item in pairs])
    assert server.top(user="new") == ["a", "b", "c"]
    server.post("/ratings", {"user": "new", "item": "a", "rating": 5})
    assert server.top(user="new") == ["b", "c"]
    assert server.top(user="u") == []
