import csv
import random
from concurrent.futures import ThreadPoolExecutor

from tests.support.server import PATIENCE, eventually

ANN = "ann@example.org"


def files_with(server, text):
    paths = (path for path in server.folder.rglob("*") if path.is_file())
    return [path.name for path in paths if text.encode() in path.read_bytes()]


def test_erasure_is_immediate_and_outlasts_training_and_rollback(serve, database_url):
    server = serve("--demo", database_url=database_url)
    rows = "".join(f"{ANN},{item},5\n" for item in range(1, 30)) + f"bob,1,{ANN}\n{ANN},2,bad\n"
    imported = server.import_text(f"user,item,rating\n{rows}")
    server.post("/events", {"user": "guest-of-ann", "item": 40, "type": "cart"})
    server.post("/users/merge", {"from": "guest-of-ann", "into": ANN})
    held = server.get("/users", user=ANN)
    assert (held["aliases"], len(held["ratings"]), len(held["events"])) == (["guest-of-ann"], 29, 1)
    server.train("ratings", "bias_svd")
    assert server.get("/predict", user=ANN, item=50)["source"] == "model"
    server.put("/models/ratings", {"algorithm": "bias_svd", "params": {"epochs": 1_000}})
    job = f"/jobs/{server.post('/models/ratings/train')['id']}"
    eventually(lambda: server.get(job)["progress"] > 0)

    receipt = server.delete("/users", user=ANN)
    assert (receipt["erased"], receipt["ratings"], receipt["events"]) == (True, 29, 1)
    assert server.get(job, wait=PATIENCE)["status"] == "succeeded"
    for version in (2, 1):
        server.post("/models/ratings/activate", {"version": version})
        assert server.get("/predict", user=ANN, item=50)["source"] == "fallback"
    server.refusal(404, "GET", f"/users?user={ANN}")
    assert ANN not in server.http.get("/jobs").text
    assert ANN not in server.http.get(f"/jobs/{imported['id']}/rejects").text
    assert files_with(server, ANN) == files_with(server, "guest-of-ann") == []

    server.post("/ratings", {"user": ANN, "item": 1, "rating": 1})
    assert server.get("/predict", user=ANN, item=50)["source"] == "fresh"


def test_concurrent_erasures_clear_rejected_rows_and_spare_other_numbers(empty):
    good = "".join(f"fine,{item},4\n" for item in range(20))
    bad = "".join(f"{user},,4.5\n" for user in range(5, 13))
    job = empty.import_text(f"user,item,rating\n{good}{bad}")
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda user: empty.delete("/users", user=user), range(5, 13)))
    _, *rows = csv.reader(empty.http.get(f"/jobs/{job['id']}/rejects").text.splitlines())
    assert [text for _, _, text in rows] == ["[erased],,4.5"] * 8


def test_an_id_that_looks_like_a_formula_is_erased_from_rejected_rows(empty):
    good = "".join(f"fine,{item},4\n" for item in range(20))
    job = empty.import_text(f"user,item,rating\n{good}tea;=cosy,,4\n")
    assert "cosy" in empty.http.get(f"/jobs/{job['id']}/rejects").text
    empty.delete("/users", user="tea;=cosy")
    assert "cosy" not in empty.http.get(f"/jobs/{job['id']}/rejects").text


def test_erased_ids_are_in_no_page_of_the_sqlite_file(serve):
    server, rng = serve("--no-worker"), random.Random(0)
    ids = [f"user-{rng.getrandbits(64):016x}" for _ in range(3_000)]
    for first in range(0, len(ids), 100):
        server.post("/events", [{"user": user, "item": 1} for user in ids[first : first + 100]])
    erased = rng.sample(ids, 400)
    for user in erased:
        server.delete("/users", user=user)
    content = b"".join(path.read_bytes() for path in server.data_dir.glob("penchant.db*"))
    assert {user for user in ids if user.encode() in content} == set(ids) - set(erased)
