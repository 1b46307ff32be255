import pytest

ITEMS = [
    {"item": "7", "title": "Amélie"},
    {"item": "17", "title": "The Seventh Seal"},
    {"item": "70", "title": "Seal Island"},
    {"item": "unsold", "title": "Große Freiheit"},
]
RATINGS = [
    {"user": "ann", "item": "70", "rating": 4.1, "timestamp": "2024-01-01T10:00:00Z"},
    {"user": "joanna", "item": "70", "rating": 2, "timestamp": "2024-01-01T23:59:59Z"},
    {"user": "joanna", "item": "17", "rating": 4.1, "timestamp": "2024-01-20T00:00:00Z"},
]
EVENTS = [
    {"user": "joanna", "item": "70", "type": "cart", "value": 3, "timestamp": "2024-01-03T08:00Z"}
]


@pytest.fixture(scope="module")
def shop(empty):
    for path, rows in {"/items": ITEMS, "/ratings": RATINGS, "/events": EVENTS}.items():
        empty.post(path, rows)
    return empty


def found(server, kind, text, **query):
    return [entry[kind] for entry in server.get(f"/search/{kind}s", q=text, **query)]


def test_the_demo_loads_once_into_an_empty_service(serve):
    server = serve("--no-worker", scale="0..10")
    before = server.get("/insights")
    assert before["timeline"]["counts"] == before["histogram"] == []
    assert before["long_tail"] == {"items": 0, "head": 0, "points": []}
    assert found(server, "user", "") == found(server, "item", "") == []

    revision = server.post("/demo")["revision"]
    after = server.get("/insights")
    assert after["revision"] == revision
    assert sum(bar["ratings"] for bar in after["histogram"]) == server.get("/stats")["ratings"] > 0
    assert (after["histogram"][0]["low"], after["histogram"][-1]["high"]) == (0, 10)
    assert "never held any data" in server.refusal(409, "POST", "/demo")


def test_insights_count_every_row(shop):
    insights = shop.get("/insights")
    days = insights["timeline"]["counts"]
    assert (insights["timeline"]["period"], len(days)) == ("day", 20)
    assert [day for day in days if day["ratings"] or day["events"]] == [
        {"start": "2024-01-01T00:00:00Z", "ratings": 2, "events": 0},
        {"start": "2024-01-03T00:00:00Z", "ratings": 0, "events": 1},
        {"start": "2024-01-20T00:00:00Z", "ratings": 1, "events": 0},
    ]
    assert insights["histogram"] == [
        {"low": 2, "high": 2, "ratings": 1},
        {"low": 4.1, "high": 4.1, "ratings": 2},
    ]
    assert insights["long_tail"] == {
        "items": 2,
        "head": 1,
        "points": [{"rank": 1, "rows": 3, "share": 0.75}, {"rank": 2, "rows": 1, "share": 1}],
    }


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("7", ["7", "70", "17"]),
        ("SEAL", ["70", "17"]),
        ("seal the", ["17"]),
        ("amelie", ["7"]),
        ("grosse", ["unsold"]),
        (".*", []),
        ("\0", []),
    ],
)
def test_items_are_found_by_exact_id_and_then_by_popularity(shop, text, items):
    assert found(shop, "item", text) == items


def test_users_are_found_by_exact_id_and_then_by_activity(shop):
    assert found(shop, "user", "ann") == ["ann", "joanna"]
    assert found(shop, "user", "AN") == ["joanna", "ann"]
    assert shop.get("/search/users", limit=1) == [{"user": "joanna", "rows": 3}]
    assert "limit" in shop.refusal(422, "GET", "/search/users?limit=101")


def test_search_follows_writes_and_erasures(shop):
    assert found(shop, "item", "brief") == found(shop, "user", "pass") == []
    shop.post("/items", {"item": "x", "title": "Brief Encounter"})
    shop.post("/ratings", {"user": "passer-by", "item": "x", "rating": 3})
    assert (found(shop, "item", "brief"), found(shop, "user", "pass")) == (["x"], ["passer-by"])
    shop.delete("/users", user="passer-by")
    shop.delete("/items", item="x")
    assert found(shop, "item", "x") == found(shop, "user", "passer-by") == []


def test_a_history_has_ratings_and_events_with_titles(shop):
    history = shop.get("/users/history", user="joanna")
    assert history["total"] == 3
    assert [row.pop("timestamp")[:10] for row in history["rows"]] == [
        "2024-01-20",
        "2024-01-03",
        "2024-01-01",
    ]
    assert history["rows"] == [
        {"item": "17", "title": "The Seventh Seal", "rating": 4.1},
        {"item": "70", "title": "Seal Island", "type": "cart", "value": 3},
        {"item": "70", "title": "Seal Island", "rating": 2},
    ]
    [lowest] = shop.get("/users/history", user="joanna", order="highest", offset=2)["rows"]
    assert lowest["rating"] == 2
    assert shop.get("/users/history", user="nobody") == {"user": "nobody", "total": 0, "rows": []}
