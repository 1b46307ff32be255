"""Any sequence of calls leaves the service in agreement with a plain model of its rules.

For a longer run: MACHINE_RUNS=60 MACHINE_SEED=1 pytest -s THIS_FILE
"""

import json
import os
from collections import Counter

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support import comparing
from tests.support.comparing import EVENT_IDS, ITEMS, USERS, YEARS
from tests.support.ledger import Ledger

RUNS = int(os.environ.get("MACHINE_RUNS", "4"))
SEED = int(os.environ.get("MACHINE_SEED", "0"))
STEPS_IN_A_RUN = 40
# A restart is slow, so the rule is mostly passed over.
STEPS_BETWEEN_RESTARTS = 150
# Hypothesis leaves some rules out of each run, and training is what checks the worker's copy.
MOST_STEPS_BETWEEN_TRAININGS = 12


def some(*values):
    return st.sampled_from(values)


def batches(required, **optional):
    return st.lists(st.fixed_dictionaries(required, optional=optional), min_size=1, max_size=6)


users, items, stars = some(*USERS), some(*ITEMS), some(1, 2.5, 3, 4, 5)
types, ids, values = some("purchase", "view", "dismiss"), some(*EVENT_IDS), some(1, 0, 0.5, 2)
years, file_years = some(*YEARS), some(*YEARS, None)
PAIR = {"user": users, "item": items}


def dated(rows):
    return [
        row | {"timestamp": f"{row['timestamp']}-01-01"} if row.get("timestamp") else row
        for row in rows
    ]


def assert_includes(answer, expected):
    assert {name: answer[name] for name in expected} == expected


class Service(RuleBasedStateMachine):
    """Runs share a server, so its worker and its memory carry the traces of all earlier ones."""

    def __init__(self, server, steps):
        super().__init__()
        self.server, self.steps, self.ledger = server, steps, Ledger()
        self.writes = []
        for user in USERS:
            server.delete("/users", user=user)
        for item in ITEMS:
            server.delete("/items", item=item)
        server.put("/event-types", {"purchase": {"hide_days": None, "min_value": 0}})

    def post(self, path, rows, apply):
        self.writes.append((path, rows, apply))
        assert self.server.post(path, dated(rows))["accepted"] == len(rows)
        apply(rows)

    def upload(self, kind, rows, apply):
        job = self.server.import_text("\n".join(map(json.dumps, dated(rows))), kind=kind)
        assert (job["error"], job["result"]["accepted"]) == (None, len(rows))
        apply(rows)
        self.steps["imports"] += 1

    @rule(rows=batches(PAIR | {"rating": stars}, timestamp=years))
    def rate(self, rows):
        self.post("/ratings", rows, self.ledger.rate)

    @rule(rows=batches(PAIR, type=types | some("Purchase"), value=values, timestamp=years, id=ids))
    def record(self, rows):
        self.post("/events", rows, self.ledger.record)

    @rule(back=some(1, 2, 3), user=st.none() | users, value=values)
    def retry(self, back, user, value):
        """As it was; or under another id, as after signing in, and with an event's next value."""
        for path, rows, apply in self.writes[-back:][:1]:
            changes = {"user": user} | ({"value": value} if path == "/events" else {})
            self.post(path, [row | changes for row in rows] if user else rows, apply)

    @rule(rows=batches(PAIR | {"rating": stars, "timestamp": file_years}), times=some(1, 2))
    def import_ratings(self, rows, times):
        for _ in range(times):
            self.upload("ratings", rows, self.ledger.rate)

    @rule(
        rows=batches(PAIR | {"type": types, "value": values, "timestamp": file_years}, id=ids),
        times=some(1, 2),
    )
    def import_events(self, rows, times):
        for _ in range(times):
            self.upload("events", rows, self.ledger.import_events)

    @rule(
        rows=batches(
            {"item": items},
            title=some("Sencha", None),
            categories=some(["green"], ["green", "loose"], None),
            available=some(False, True, None),
            properties=st.none() | st.dictionaries(some("price", "size"), some(1, "L", None)),
        )
    )
    def change_items(self, rows):
        self.server.post("/items", rows)
        for row in rows:
            self.ledger.change_item(**row)

    @rule(days=some(30, 0, None), least=some(0, 1))
    def change_purchases(self, days, least):
        self.server.put("/event-types", {"purchase": {"hide_days": days, "min_value": least}})
        self.ledger.hide_days["purchase"], self.ledger.min_values["purchase"] = days, least

    @rule(selector=st.fixed_dictionaries({}, optional=PAIR).filter(bool))
    def delete_ratings(self, selector):
        answer = self.server.delete("/ratings", **selector)
        assert answer["deleted"] == self.ledger.delete("ratings", **selector)

    @rule(
        selector=st.fixed_dictionaries({}, optional=PAIR | {"type": types, "id": ids}).filter(bool)
    )
    def delete_events(self, selector):
        answer = self.server.delete("/events", **selector)
        assert answer["deleted"] == self.ledger.delete("events", **selector)

    @rule(item=items)
    def delete_item(self, item):
        assert_includes(self.server.delete("/items", item=item), self.ledger.delete_item(item))

    @rule(user=users)
    def erase(self, user):
        assert_includes(self.server.delete("/users", user=user), self.ledger.erase(user))

    @rule(guest=users, into=users)
    def merge(self, guest, into):
        body = {"from": guest, "into": into}
        if self.ledger.can_merge(guest, into):
            assert_includes(self.server.post("/users/merge", body), self.ledger.merge(guest, into))
            self.steps["merges"] += 1
        else:
            self.server.refusal(409, "POST", "/users/merge", body)

    @rule()
    def train(self):
        assert self.server.train("ratings")["rows"] == len(self.ledger.ratings)
        assert self.server.train("ranking")["rows"] == len(self.ledger.liked_pairs())
        self.ledger.train_item_means()
        self.steps["trainings"] += bool(self.ledger.ratings)

    @rule()
    def restart(self):
        if self.steps["all"] > STEPS_BETWEEN_RESTARTS * (self.steps["restarts"] + 0.2):
            self.server.restart()
            self.steps["restarts"] += 1

    @invariant()
    def agrees(self):
        self.steps["all"] += 1
        if self.steps["all"] % MOST_STEPS_BETWEEN_TRAININGS == 0:
            self.train()
        comparing.compare_rows(self.server, self.ledger)
        comparing.compare_users(self.server, self.ledger)
        comparing.compare_counts(self.server, self.ledger)
        comparing.compare_lists(self.server, self.ledger)
        comparing.compare_predictions(self.server, self.ledger)


def test_any_sequence_of_calls_agrees_with_the_documented_rules(serve, database_url):
    server, steps = serve(database_url=database_url, scale="1..5"), Counter()
    server.post("/ratings", {"user": USERS[0], "item": ITEMS[0], "rating": 5})
    server.train("ratings", "item_mean", validate=False)
    server.train("ranking", "popular", validate=False)
    run_state_machine_as_test(
        seed(SEED)(lambda: Service(server, steps)),
        settings=settings(
            max_examples=RUNS,
            stateful_step_count=STEPS_IN_A_RUN,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    print(dict(steps))
    assert all(steps[kind] for kind in ("imports", "merges", "trainings", "restarts"))
