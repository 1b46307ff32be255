"""Holds a server's answers against a `Ledger`."""

from collections import Counter
from itertools import product

import pytest

from tests.support.ledger import NOW

USERS = ["ann", "bob", "guest/1", "7"]
ITEMS = ["tea", "cup", "7", "茶"]
EVENT_IDS = ["a", "b"]
YEARS = [2001, 2002, 2150]


def _year(row):
    year = row["timestamp"] and int(row["timestamp"][:4])
    return year if year in (None, *YEARS) else NOW


def _own_id(given):
    """The service makes up the others."""
    return given if given in EVENT_IDS else None


def _served(ratings, events):
    return Counter(
        [(r["user"], r["item"], r["rating"], _year(r)) for r in ratings]
        + [
            (e["user"], e["item"], e["type"], _own_id(e["id"]), e["value"], _year(e))
            for e in events
        ]
    )


def _expected(ledger):
    return Counter(
        [(*pair, row.value, row.year) for pair, row in ledger.ratings.items()]
        + [(*key[:3], _own_id(key[3]), row.value, row.year) for key, row in ledger.events.items()]
    )


def compare_rows(server, ledger):
    assert _served(server.get("/ratings"), server.get("/events")) == _expected(ledger)
    assert {item.pop("item"): item for item in server.get("/items")} == ledger.items


def compare_users(server, ledger):
    for user in USERS:
        if (account := ledger.accounts.get(user)) is None:
            server.refusal(404, "GET", "/users", params={"user": user})
            continue
        held = server.get("/users", user=user)
        names = [name for name, owner in ledger.accounts.items() if owner == account]
        assert (held["user"], sorted([account, *held["aliases"]])) == (account, sorted(names))
        own = {row: times for row, times in _expected(ledger).items() if row[0] == account}
        assert _served(held["ratings"], held["events"]) == own


def compare_counts(server, ledger):
    expected = {
        "users": len(set(ledger.accounts.values())),
        "items": len(ledger.items),
        "ratings": len(ledger.ratings),
        "events": len(ledger.events),
        "events_by_type": Counter(key[2] for key in ledger.events),
    }
    stats = server.get("/stats")
    assert {name: stats[name] for name in expected} == expected


def compare_lists(server, ledger):
    for user in USERS:
        listed = [entry["item"] for entry in server.get("/topn", user=user)["items"]]
        assert sorted(listed) == sorted(ledger.listed(user, include_seen=False)), user
    for seen in (False, True):
        batch = {"users": USERS, "model": "ratings", "include_seen": seen}
        for result in server.post("/topn/batch", batch)["results"]:
            listed = [entry["item"] for entry in result["items"]]
            assert sorted(listed) == sorted(ledger.listed(result["user"], seen)), result


def compare_predictions(server, ledger):
    pairs = [{"user": user, "item": item} for user, item in product(USERS, ITEMS)]
    answers = server.post("/predict", {"pairs": pairs})["predictions"]
    served = [None if answer["source"] == "fallback" else answer["rating"] for answer in answers]
    assert served == pytest.approx([ledger.prediction(**pair) for pair in pairs], abs=1e-6)
