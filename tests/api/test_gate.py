import random

import pytest


def as_csv(rows):
    return "\n".join(["user,item,rating", *(f"{u},{i},{r}" for u, i, r in rows)])


def shuffled(rows):
    ratings = [rating for _, _, rating in rows]
    random.Random(0).shuffle(ratings)
    return [(user, item, rating) for (user, item, _), rating in zip(rows, ratings, strict=True)]


def swapped(rows):
    return [(item, user, rating) for user, item, rating in rows]


@pytest.mark.parametrize("spoil", [shuffled, swapped])
def test_a_bad_import_is_held_back_until_someone_activates_it(serve, spoil):
    server = serve("--demo")
    assert server.train("ratings", "bias_svd")["live"]
    stored = [row for at in (0, 10_000) for row in server.get("/ratings", limit=10_000, offset=at)]
    server.import_text(as_csv(spoil([(r["user"], r["item"], r["rating"]) for r in stored])))

    result = server.train("ratings")
    assert not result["live"]
    assert server.get("/models/ratings/versions")[0]["held_back"] == result["held_back"] is not None
    assert server.get("/predict", user=1, item=1)["version"] == 1
    server.post("/models/ratings/activate", {"version": 2})
    assert server.get("/predict", user=1, item=1)["version"] == 2
