import csv
import io
import socket
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.server import eventually
from tests.support.transfers import BACKENDS, exported, has_long_read, leftovers, server_on

IDS = ["007", "1e3", "7.0", "9223372036854775807", "=1+1", 'say "hi", ok', " tea", "a\nb", "Ünï/中"]
RATINGS = [
    {"user": user, "item": IDS[(place + step) % len(IDS)], "rating": 1 + place / 3 + step}
    | {"timestamp": f"202{step}-03-04T05:06:07.000089Z"}
    for place, user in enumerate(IDS)
    for step in range(2)
]
EVENTS = [
    {"user": "007", "item": "=1+1", "type": "view"},
    {"user": "007", "item": "=1+1", "type": "view"},
    {"user": " tea", "item": "1e3", "type": "listen", "value": 0.25, "id": "-order"},
]
ITEMS = [
    {"item": "007", "title": "@Bond, James", "categories": ["a|b", "c"], "available": False},
    {"item": "1e3", "properties": {"price": 9.5, "code": "01", "tags": ["x"], "new": True}},
]
KINDS = ("items", "ratings", "events")


@pytest.fixture(scope="module")
def servers(request):
    """Started when first asked for, so that SQLite is tested without PostgreSQL."""
    with ExitStack() as stack:
        started = {}

        def on(backend):
            if backend not in started:
                started[backend] = stack.enter_context(server_on(backend, request))
            return started[backend]

        yield on


def clear(server):
    for item in server.get("/items"):
        server.delete("/items", item=item["item"])


def fill(server):
    clear(server)
    server.post("/items", ITEMS)
    server.post("/ratings", RATINGS)
    server.post("/events", EVENTS)
    server.import_text("user,item,rating\nundated,007,3\n")
    return server


def contents(server):
    return {kind: sorted(server.get(f"/{kind}"), key=repr) for kind in KINDS}


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("backend", BACKENDS)
def test_export_then_import_gives_the_same_data(servers, backend, format):
    server = fill(servers(backend))
    before = contents(server)
    files = {k: server.http.get("/export", params={"kind": k, "format": format}) for k in KINDS}
    clear(server)
    assert contents(server) == {kind: [] for kind in KINDS}
    for kind, file in files.items():
        assert file.headers["content-disposition"] == f'attachment; filename="{kind}.{format}"'
        job = server.import_text(file.content, kind=kind)
        assert (job["status"], job["result"]["rejected"]) == ("succeeded", 0), job
    assert contents(server) == before
    assert [len(rows) for rows in before.values()] == [len(IDS), len(RATINGS) + 1, len(EVENTS)]
    eventually(lambda: not leftovers(server))


def test_an_export_of_nothing_is_a_file_with_no_rows(servers):
    server = servers("sqlite")
    clear(server)
    assert server.http.get("/export").text == "user,item,rating,timestamp\r\n"
    assert exported(server, "events") == []
    assert server.http.get("/export?kind=items&format=parquet").content.endswith(b"PAR1")


def test_lists_are_those_of_topn_for_the_active_accounts(servers):
    server = fill(servers("sqlite"))
    server.post("/users/merge", {"from": "7.0", "into": "007"})
    version = server.train("lists", "popular")["version"]
    response = server.http.get("/export", params={"kind": "topn", "model": "lists", "n": 3})
    assert response.headers["penchant-model-version"] == str(version)
    assert next(csv.reader(io.StringIO(response.text))) == ["user", "rank", "item", "score"]

    rows = exported(server, "topn", model="lists", n=3)
    assert {row["user"] for row in rows} == {*IDS, "undated"} - {"7.0"}
    for user in IDS[:2]:
        listed = server.get("/topn", user=user, model="lists", n=3)["items"]
        assert [row for row in rows if row["user"] == user] == [
            {"user": user, "rank": rank, "item": entry["item"], "score": entry["score"]}
            for rank, entry in enumerate(listed, 1)
        ]
    recent = exported(server, "topn", model="lists", active_since="2022-01-01")
    assert {row["user"] for row in recent} == {"007", " tea"}


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("kind=users", 422, "kind"),
        ("format=xml", 422, "format"),
        ("kind=ratings&active_since=2024-01-01", 422, "only to kind=topn"),
        ("kind=topn&active_since=lately", 422, "active_since"),
        ("kind=topn&model=absent", 404, "absent"),
        ("kind=topn", 409, "no trained version"),
    ],
)
def test_what_is_wrong_beforehand_is_a_problem(servers, query, status, cause):
    assert cause in servers("sqlite").refusal(status, "GET", f"/export?{query}")


@pytest.fixture(scope="module", params=BACKENDS)
def large(servers, request):
    """Its export is more than the sockets' buffers hold."""
    server = servers(request.param)
    clear(server)
    long = "中" * 250
    rows = (f"{long}{n // 4},{long}{n % 4},3\n" for n in range(12_000))
    assert server.import_text("user,item,rating\n" + "".join(rows))["status"] == "succeeded"
    return server


@contextmanager
def stalled_download(server):
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(b"GET /export HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.1 200"
        yield


def test_an_export_holds_one_revision_while_writes_go_on(large):
    before = large.get("/stats")["ratings"]
    with large.http.stream("GET", "/export?format=jsonl") as response:
        large.post("/ratings", {"user": "late", "item": "中" * 250 + "0", "rating": 1})
        assert large.delete("/ratings", user="中" * 250 + "2999")["deleted"] == 4
        text = response.read()
    assert text.count(b"\n") == before
    assert b'"late"' not in text


def test_clients_that_leave_hold_nothing(large):
    with ExitStack() as clients:
        for _ in range(4):
            clients.enter_context(stalled_download(large))
        assert "downloads are already running" in large.refusal(429, "GET", "/export")
        large.post("/events", {"user": "meanwhile", "item": "中" * 250 + "0"})
        assert has_long_read(large)
        assert leftovers(large)
    eventually(lambda: not has_long_read(large) and not leftovers(large), 20)
    eventually(lambda: large.http.get("/export?kind=items").is_success, 20)
    assert [row["user"] for row in exported(large, "events")] == ["meanwhile"]
    assert "Traceback" not in large.log.read_text()
