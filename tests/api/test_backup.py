import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
import pytest

from tests.support.server import Server, eventually
from tests.support.transfers import BACKENDS, exported, leftovers, many_ratings, server_on

# As trained, changed since, with a rating deleted since, new since, merged, erased and unknown.
USERS = ["u1", "u2", "u3", "newcomer", "guest", "u4", "stranger"]
RATINGS = 2_100 * 50


@pytest.fixture(scope="module")
def source(request):
    """Large enough to have a checkpoint."""
    with server_on("sqlite", request) as server:
        server.import_text(many_ratings(2_100))
        eventually(lambda: list(server.data_dir.glob("snapshots/*/manifest.json")))
        server.post("/items", {"item": "i1", "title": "Tea", "properties": {"price": 0.1}})
        server.put("/event-types", {"hum": {"weight": 2.5, "hide_days": 0}})
        server.post("/events", {"user": "u1", "item": "i3", "type": "hum"})
        for seed in (1, 2):
            server.train("ratings", "bias_svd", validate=False, factors=4, epochs=2, seed=seed)
        server.post("/models/ratings/activate", {"version": 1})
        server.train("ranking", "implicit_als", validate=False, factors=4, epochs=1)
        server.put("/models/untrained", {"algorithm": "popular", "retrain": "manual"})
        fresh = [{"user": user, "item": "i1", "rating": 5} for user in ("u2", "newcomer", "guest")]
        server.post("/ratings", fresh)
        server.post("/users/merge", {"from": "guest", "into": "u5"})
        server.delete("/ratings", user="u3", item="i21")
        server.delete("/users", user="u4")
        server.key = server.post("/keys", {"name": "shop", "scope": "write"})["key"]
        server.backup = server.http.get("/backup").content
        yield server


def answers(server):
    pairs = [{"user": user, "item": "i2", "timestamp": 1_700_000_000} for user in USERS]
    return {
        "predictions": server.post("/predict", {"pairs": pairs}),
        "lists": server.post("/topn/batch", {"users": USERS}),
        "filtered": server.top(user="u7", filter={"price": {"lt": 1}}),
    }


def without_revisions(answer):
    if isinstance(answer, dict):
        return {k: without_revisions(v) for k, v in answer.items() if "revision" not in k}
    return list(map(without_revisions, answer)) if isinstance(answer, list) else answer


def holdings(server):
    paths = ["/stats", "/models", "/models/ratings/versions", "/events", "/users?user=guest"]
    held = {path: without_revisions(server.get(path)) for path in paths}
    return held | {"items": exported(server, "items"), "u2": server.get("/ratings", user="u2")}


def restore(server, backup):
    response = server.http.post("/restore", content=backup)
    assert response.status_code == 200, response.text
    return response.json()


def is_storing(server):
    """Whether the restore's one transaction has begun to write ratings."""
    if url := server.environment.get("PENCHANT_DATABASE_URL"):
        with psycopg.connect(url) as connection:
            return connection.execute("SELECT pg_relation_size('ratings') > 0").fetchone()[0]
    return (server.data_dir / "penchant.db-wal").stat().st_size > 2**20


@pytest.fixture(scope="module", params=BACKENDS[::-1])
def target(request, source):
    """Restored into at the second attempt, after a kill in the first. Its `peer` only follows."""
    with server_on(request.param, request, "--no-worker") as server, ThreadPoolExecutor() as pool:
        server.key = server.post("/keys", {"name": "operator", "scope": "admin"})["key"]
        server.http.headers["authorization"] = f"Bearer {server.key}"
        for weight in range(30):
            server.put("/event-types", {"replaced": {"weight": weight}})
        server.before = holdings_of_empty(server)
        attempt = pool.submit(restore, server, source.backup)
        while not (is_storing(server) or attempt.done()):
            time.sleep(0.005)
        server.process.kill()
        assert isinstance(attempt.exception(), httpx.TransportError)
        server.restart()
        server.after_kill, server.left_by_kill = holdings_of_empty(server), leftovers(server)

        url = server.environment.get("PENCHANT_DATABASE_URL")
        with Server(server.folder, database_url=url, auto_train=False) as server.peer:
            server.restored = restore(server, source.backup)
            yield server


def holdings_of_empty(server):
    return [server.get(path) for path in ("/stats", "/models", "/keys")]


def test_a_kill_during_a_restore_leaves_the_service_empty(target):
    assert target.after_kill == target.before


def test_the_restored_service_answers_as_the_original(source, target):
    expected = answers(source)
    sources = [row["source"] for row in expected["predictions"]["predictions"]]
    assert sources == ["model", "fresh", "fresh", "fresh", "fresh", "fallback", "fallback"]
    assert answers(target) == expected
    assert holdings(target) == holdings(source)
    assert target.restored["ratings"] == source.get("/stats")["ratings"] == RATINGS + 3 - 51
    assert target.restored["revision"] > target.before[0]["revision"]
    assert leftovers(target) == target.left_by_kill


def test_another_process_follows_without_a_restart(source, target):
    eventually(lambda: target.peer.get("/topn")["version"])
    assert answers(target.peer) == answers(source)


def test_the_keys_of_both_services_work(source, target):
    assert {key["name"] for key in target.get("/keys")} == {"operator", "shop"}
    shop = {"authorization": f"Bearer {source.key}"}
    assert target.http.get("/topn", headers=shop).is_success
    assert "admin" in target.refusal(403, "GET", "/backup", headers=shop)
    assert "admin" in target.refusal(403, "POST", "/restore", headers=shop)


def test_a_service_with_data_is_refused(source, target):
    before = target.get("/stats")
    assert "never held any data" in target.refusal(409, "POST", "/restore", content=source.backup)
    assert target.get("/stats") == before


@pytest.mark.parametrize("target", ["postgresql"], indirect=True)
def test_a_backup_of_postgresql_restores_into_sqlite(source, target, serve):
    back = serve("--no-worker")
    restore(back, target.http.get("/backup").content)
    assert answers(back) == answers(source)
    assert back.get("/users", user="guest") == source.get("/users", user="guest")


def test_writing_and_training_go_on_after_a_restore(source, target):
    target.post("/ratings", {"user": "afterwards", "item": "novelty", "rating": 2})
    assert target.get("/predict", user="afterwards", item="novelty")["rating"]
    assert target.get("/stats")["users"] == source.get("/stats")["users"] + 1
    result = target.train("ratings")
    assert (result["version"], result["live"]) == (3, False)
    assert result["rows"] == target.restored["ratings"] + 1
