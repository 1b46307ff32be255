"""The rules of a list, for a ranking model and for a rating model."""

import time
import uuid

import pytest

from app.data.timestamps import DAY

FILMS = 210


@pytest.fixture(params=["ranking", "ratings"])
def model(request):
    return request.param


@pytest.fixture
def newcomer():
    return uuid.uuid4().hex


@pytest.fixture
def new_item(films):
    item = uuid.uuid4().hex
    yield item
    films.delete("/items", item=item)


def genre(films, name):
    return [item["item"] for item in films.get("/items") if name in item["categories"]]


def test_a_list_is_sorted_and_pages_have_no_gaps_or_repeats(films, model):
    whole = films.get("/topn", user=1, model=model, n=1_000)["items"]
    seen = {row["item"] for row in films.get("/ratings", user=1)}
    assert {entry["item"] for entry in whole} == {str(n + 1) for n in range(FILMS)} - seen
    assert whole == sorted(whole, key=lambda entry: -entry["score"])
    pages = [films.get("/topn", user=1, model=model, n=37, offset=o) for o in range(0, FILMS, 37)]
    assert [entry for page in pages for entry in page["items"]] == whole


def test_rules_apply_before_the_list_is_cut(films, model):
    whole = films.top(user=2, model=model, n=1_000)
    items = {item["item"]: item for item in films.get("/items")}
    wanted = [
        item
        for item in whole
        if items[item]["categories"] == ["Crime"]
        and 1980 <= items[item]["properties"]["year"] < 2020
    ]
    conditions = {"category": {"in": ["Crime"]}, "year": {"gte": 1980, "lt": 2020}}
    assert films.top(user=2, model=model, n=5, filter=conditions, exclude=wanted[:1]) == wanted[1:6]
    by_query = films.get(
        "/topn", user=2, model=model, category="Crime", filter='{"year": {"gte": 1980, "lt": 2020}}'
    )
    assert [entry["item"] for entry in by_query["items"]] == wanted[:10]


def test_candidates_lose_only_what_was_seen_or_is_unknown(films, model):
    seen = films.get("/ratings", user=3)[0]["item"]
    unseen = films.top(user=3, model=model, n=1_000)[::60]
    candidates = [seen, "no such item", *reversed(unseen), unseen[0]]
    assert films.top(user=3, model=model, candidates=candidates) == unseen
    assert seen in films.top(user=3, model=model, candidates=candidates, include_seen=True)
    assert films.top(user=3, model=model, candidates=[]) == []


def test_an_item_change_shows_in_the_next_list(films, model):
    best = films.top(user=4, model=model)[0]
    films.post("/items", {"item": best, "available": False})
    assert best not in films.top(user=4, model=model, n=1_000)
    assert films.get("/explain", user=4, item=best, model=model)["excluded"] == "unavailable"
    films.post("/items", {"item": best, "available": None})
    assert films.top(user=4, model=model)[0] == best


def test_event_types_decide_what_is_hidden(films, model, newcomer):
    films.put("/event-types", {"purchase": {"hide_days": 30}, "watch": {"min_value": 0.5}})
    events = [
        {"item": "1", "type": "view"},
        {"item": "2", "type": "purchase"},
        {"item": "3", "type": "purchase", "timestamp": time.time() - 31 * DAY},
        {"item": "4", "type": "dismiss"},
        {"item": "5", "type": "watch", "value": 0.1},
        {"item": "6"},
    ]
    films.post("/events", [event | {"user": newcomer} for event in events])
    asked = {"model": model, "candidates": list("123456")}
    for who in ({"user": newcomer}, {"history": events}):
        assert sorted(films.top(**who, **asked)) == list("135")
        assert sorted(films.top(**who, **asked, include_seen=True)) == list("12356")


def test_the_next_list_reflects_each_write_and_delete(films, model, newcomer):
    stranger = films.get("/topn", user=newcomer, model=model)
    assert stranger["source"] == "fallback"
    horror = genre(films, "Horror")
    liked = [stranger["items"][0]["item"], *horror[:12]]
    films.post("/ratings", [{"user": newcomer, "item": item, "rating": 5} for item in liked])
    films.post(
        "/ratings",
        [
            {"user": newcomer, "item": i, "rating": 1}
            for i in genre(films, "Comedy")[:12]
            if i not in liked
        ],
    )
    assert films.get("/topn", user=newcomer, model=model)["source"] == "fresh"
    listed = films.top(user=newcomer, model=model)
    assert set(listed).isdisjoint(liked)
    assert len(set(listed) & set(horror)) >= 5
    films.delete("/ratings", user=newcomer)
    assert films.get("/topn", user=newcomer, model=model) == stranger


def test_a_guests_history_scores_as_a_stored_one_and_is_not_stored(films, model, newcomer):
    history = [{"item": "9", "rating": 1}, {"item": "9", "rating": 5}, {"item": "30", "rating": 4}]
    revision = films.get("/stats")["revision"]
    guest = films.post("/topn", {"model": model, "history": [*history, {"item": "unknown"}]})
    assert films.get("/stats")["revision"] == revision
    films.post("/ratings", [row | {"user": f"guest-{newcomer}"} for row in history])
    films.post("/users/merge", {"from": f"guest-{newcomer}", "into": newcomer})
    assert films.get("/topn", model=model, user=newcomer) == guest
    assert films.get("/topn", model=model, user=f"guest-{newcomer}") == guest


def test_an_untouched_item_is_scored_by_its_categories_and_fills_the_list(films, model, new_item):
    films.post("/items", {"item": new_item, "categories": ["Romance"]})
    *ranked, last = films.get("/topn", user=5, model=model, n=1_000, category="Romance")["items"]
    assert (last["item"], last["filler"]) == (new_item, True)
    assert last["score"] <= ranked[-1]["score"]
    assert new_item not in films.top(user=5, model=model, n=1_000, min_support=1)

    peers = [{"user": 5, "item": item} for item in genre(films, "Romance") if item != new_item]
    ratings = [row["rating"] for row in films.post("/predict", {"pairs": peers})["predictions"]]
    guess = films.get("/predict", user=5, item=new_item)
    assert guess["source"] == "fallback"
    assert guess["rating"] == pytest.approx(sum(ratings) / len(ratings), abs=0.05)


def test_min_rating_drops_what_would_be_rated_lower(films, model):
    whole = films.get("/topn", user=6, model=model, n=1_000, with_rating=True)["items"]
    assert whole[0]["rating"] == films.get("/predict", user=6, item=whole[0]["item"])["rating"]
    bar = sorted(entry["rating"] for entry in whole)[-20]
    good = [entry["item"] for entry in whole if entry["rating"] >= bar]
    assert films.top(user=6, model=model, n=1_000, min_rating=bar) == good


def test_a_batch_equals_its_single_lists(films, model):
    best = films.top(user=8, model=model)[0]
    users = [7, {"user": 8, "exclude": [best]}, "nobody"]
    results = films.post("/topn/batch", {"users": users, "model": model})["results"]
    singles = [{"user": "7"}, {"user": "8", "exclude": [best]}, {"user": "nobody"}]
    for result, asked in zip(results, singles, strict=True):
        single = films.post("/topn", asked | {"model": model})
        assert result == {
            "user": asked["user"],
            "source": single["source"],
            "items": single["items"],
        }


def test_similar_items_share_a_genre(films, model, new_item):
    crime = genre(films, "Crime")
    films.post("/items", {"item": new_item, "categories": ["Crime"]})
    for cart, source in [([*crime[:4], "unknown"], "model"), ([new_item], "fallback")]:
        answer = films.get("/similar", item=cart, model=model)
        listed = {entry["item"] for entry in answer["items"]}
        assert (answer["source"], listed & set(cart)) == (source, set())
        assert len(listed & set(crime)) >= 6
    assert films.get("/similar", item="unknown", model=model)["source"] == "fallback"


def test_an_explanation_adds_up_and_gives_the_rank(films, model):
    third = films.get("/topn", user=9, model=model)["items"][2]
    seen = {row["item"] for row in films.get("/ratings", user=9)}
    whole = films.get("/explain", user=9, item=third["item"], model=model, n=1_000)
    assert (whole["rank"], whole["excluded"]) == (3, None)
    assert whole["score"] == pytest.approx(third["score"], abs=1e-5)
    assert {part["item"] for part in whole["contributions"]} <= seen
    short = films.get("/explain", user=9, item=third["item"], model=model, n=2)
    assert short["contributions"] == whole["contributions"][:2]
    shown = sum(part["contribution"] for part in short["contributions"])
    assert short["base"] + shown + short["rest"] == pytest.approx(short["score"])
    if model == "ranking":
        assert whole["rest"] == pytest.approx(0, abs=1e-4)


def test_an_explanation_names_the_rule_that_excludes(films, model):
    def why_not(item, **rules):
        return films.get("/explain", user=10, item=item, model=model, **rules)["excluded"]

    best = films.top(user=10, model=model)[0]
    assert why_not(films.get("/ratings", user=10)[0]["item"]) == "seen"
    assert why_not("no such item") == "unknown"
    assert why_not(best, exclude=best) == "exclude"
    assert why_not(best, category="Opera") == "filter"
    assert why_not(best, min_support=10_000) == "min_support"
    assert why_not(best, min_rating=6) == "min_rating"
    films.post("/events", {"user": 10, "item": best, "type": "dismiss"})
    assert why_not(best) == "dismissed"
    films.delete("/events", user=10)
