"""Each limit is documented and named by its refusal, and no refusal needs much memory."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse
from pathlib import Path

import psutil
import pytest

from app import limits
from app.models.blends.members import MOST_DEPTH, MOST_MEMBERS
from tests.support.server import PATIENCE, Server

KIB, MIB, GIB = 2**10, 2**20, 2**30
# What the API process may take beyond its size at rest.
HEADROOM = GIB
PAIR = {"user": 1, "item": 1}
BASELINE = {"algorithm": "baseline"}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("capped"), "--no-worker") as server:
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + HEADROOM,) * 2)
        yield server


@pytest.fixture
def server(capped):
    yield capped
    assert capped.get("/topn")["source"] == "fallback"


def named(count, value):
    return {f"k{number}": value for number in range(count)}


def nested(depth):
    return json.loads("[" * depth + "1" + "]" * depth)


def blend(*members):
    return {"algorithm": "linear_blend", "params": {"members": members}}


def blends(depth):
    return blend(blends(depth - 1)) if depth else BASELINE


def sized(size, name):
    """An object whose JSON has exactly this size, with no spaces."""
    return {name: "x" * (size - len(name) - len('{"":""}'))}


def names(detail, limit):
    return re.search(rf"\b{limit}\b", detail.replace(",", ""))


def item(**fields):
    return {"item": 1, **fields}


# A call, its limit, and a body of any measure.
CHEAP = [
    ("POST /items", limits.ID_LENGTH, lambda n: item(item="x" * n)),
    ("POST /items", limits.TITLE_LENGTH, lambda n: item(title="x" * n)),
    ("POST /items", limits.CATEGORIES_PER_ITEM, lambda n: item(categories=[1] * n)),
    ("POST /items", limits.PROPERTIES_PER_ITEM, lambda n: item(properties=named(n, 1))),
    ("POST /items", limits.PROPERTY_DEPTH, lambda n: item(properties={"a": nested(n - 1)})),
    ("POST /items", limits.PROPERTY_BYTES, lambda n: item(properties=sized(n - 1, "a"))),
    ("POST /items", limits.OBJECT_FIELDS, lambda n: item(properties={"a": named(n, 1)})),
    ("POST /items", limits.FIELD_NAME_LENGTH, lambda n: item(properties={"a": {"x" * n: 1}})),
    ("POST /ratings", int(limits.MAGNITUDE), lambda n: PAIR | {"rating": n}),
    ("POST /topn", limits.LIST_LENGTH, lambda n: {"n": n}),
    ("POST /topn", limits.BATCH_ITEMS, lambda n: {"offset": n}),
    ("POST /topn", limits.BATCH_ROWS, lambda n: {"exclude": ["a"] * n}),
    ("POST /topn", limits.FILTER_CONDITIONS, lambda n: {"filter": named(n, 1)}),
    ("POST /topn", limits.FILTER_VALUES, lambda n: {"filter": {"a": [1] * n}}),
    ("POST /topn", limits.FILTER_VALUES, lambda n: {"category": [1] * n}),
    ("POST /topn", limits.FILTER_BYTES // KIB, lambda n: {"filter": sized(n * KIB, "a")}),
    ("POST /topn/batch", limits.BATCH_ITEMS, lambda n: {"users": [1], "n": 1, "offset": n - 1}),
    ("PUT /models/m", limits.CRON_LENGTH, lambda n: BASELINE | {"retrain": "0 3 * * *".ljust(n)}),
    ("PUT /models/m", MOST_DEPTH, blends),
    ("PUT /models/m", MOST_MEMBERS, lambda n: blend(*[BASELINE] * n)),
    ("PUT /models/m", MOST_MEMBERS, lambda n: blend(blends(2), blend(*[BASELINE] * (n - 4)))),
    ("POST /evaluate/compare", limits.COMPARED_MODELS, lambda n: {"models": ["baseline"] * n}),
    ("POST /models/ratings/tune", limits.TUNING_TRIALS, lambda n: {"trials": n}),
]
# These would be slow to accept, or need a trained model.
COSTLY = [
    ("POST /ratings", limits.BATCH_ROWS, lambda n: [PAIR | {"rating": 1}] * n),
    ("POST /events", limits.BATCH_ROWS, lambda n: [PAIR] * n),
    ("POST /items", limits.BATCH_ROWS, lambda n: [item()] * n),
    ("POST /predict", limits.BATCH_ROWS, lambda n: {"pairs": [PAIR] * n}),
    ("POST /evaluate", limits.BATCH_ROWS, lambda n: {"test": [PAIR] * n}),
    ("POST /topn", limits.BATCH_ROWS, lambda n: {"history": [item()] * n}),
    ("POST /topn", limits.BATCH_ROWS, lambda n: {"candidates": ["a"] * n}),
    ("POST /topn/batch", limits.BATCH_USERS, lambda n: {"users": [1] * n}),
    ("POST /similar", limits.BATCH_ROWS, lambda n: {"items": ["a"] * n}),
    ("PUT /event-types", limits.EVENT_TYPES, lambda n: named(n, {})),
    ("POST /ratings", limits.BODY_DEPTH, nested),
]


@pytest.mark.parametrize(("call", "limit", "body"), CHEAP)
def test_a_body_at_a_limit_is_accepted(server, call, limit, body):
    server.call(*call.split(), body(limit))


@pytest.mark.parametrize(("call", "limit", "body"), CHEAP + COSTLY)
def test_a_body_past_a_limit_is_refused_with_that_limit(server, call, limit, body):
    assert names(server.refusal(422, *call.split(), body(limit + 1)), limit)


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        ("GET /topn?n={}", limits.LIST_LENGTH),
        ("GET /similar?item=1&n={}", limits.LIST_LENGTH),
        ("GET /export?kind=topn&n={}", limits.LIST_LENGTH),
        ("GET /explain?user=1&item=1&n={}", limits.BATCH_ITEMS),
        ("GET /ratings?limit={}", limits.PAGE_ROWS),
        ("POST /models/ratings/train?wait={}", limits.WAIT_SECONDS),
    ],
)
def test_a_query_past_a_limit_is_refused_with_that_limit(server, call, limit):
    assert names(server.refusal(422, *call.format(limit + 1).split()), limit)


def test_a_models_name_is_bounded(server):
    limit = limits.MODEL_NAME_LENGTH
    server.put(f"/models/{'m' * limit}", BASELINE)
    assert names(server.refusal(422, "PUT", f"/models/{'m' * (limit + 1)}", BASELINE), limit)


def test_an_oversized_body_is_refused_with_or_without_a_length(server):
    full = [b"[]".ljust(MIB)] + [b" " * MIB] * (limits.BODY_BYTES // MIB - 1)
    for form in (b"".join, iter):
        assert server.http.post("/ratings", content=form(full)).status_code == 200
        assert "32 MiB" in server.refusal(413, "POST", "/ratings", content=form([*full, b" "]))


def answer_to_head(server, head):
    with socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE) as client:
        client.sendall(f"{head}\r\nHost: localhost\r\n\r\n".encode())
        with HTTPResponse(client) as response:
            response.begin()
            return response.status, response.read().decode()


def test_an_oversized_upload_is_refused_before_it_is_sent(server):
    head = f"POST /import HTTP/1.1\r\nContent-Length: {limits.UPLOAD_BYTES + 1}"
    status, text = answer_to_head(server, head)
    assert (status, "8 GiB" in text) == (413, True)


def test_an_oversized_url_is_refused(server):
    assert answer_to_head(server, f"GET {'/topn?user='.ljust(64 * KIB, 'x')} HTTP/1.1")[0] == 400


def test_the_fields_of_a_form_are_not_all_held(server):
    fields = named(100, (None, "x"))
    assert "Too many fields" in server.refusal(422, "POST", "/import", files=fields)


def filled(start, unit, end, count=None):
    """By default, with as many as a body has room for."""
    count = count or (limits.BODY_BYTES - len(start + end)) // (len(unit) + 1)
    return start + ",".join([unit] * count) + end


MOST = limits.BODY_VALUES - 10
WRONG_FIELDS = json.dumps(named(limits.OBJECT_FIELDS, 0))
LONG_NAME = limits.BODY_BYTES - 1
WASTEFUL = {
    "tiny rows": ("POST /events", "250000", lambda: filled("[", json.dumps(PAIR), "]", MOST // 3)),
    "tiny values": ("POST /events", "3,000,000 values", lambda: filled("[", "[[[[]]]]", "]")),
    "brackets": ("POST /events", "200 deep", lambda: "[" * MOST),
    "quotes": ("POST /events", "not JSON", lambda: '"' * limits.BODY_BYTES),
    "wrong rows": ("POST /events", "[0].user", lambda: filled("[", WRONG_FIELDS, "]", 1_000)),
    "wrong metrics": ("POST /evaluate", "metrics", lambda: filled('{"metrics":[', "0", "]}", MOST)),
    "wrong categories": (
        "POST /items",
        "categories",
        lambda: filled('{"categories":[', "null", "]}", MOST),
    ),
    "wrong rules": ("PUT /event-types", "k0.k0", lambda: json.dumps(named(1_000, named(2_000, 0)))),
    "wrong conditions": (
        "POST /topn",
        "256 KiB",
        lambda: json.dumps({"filter": named(2_000, [None] * 1_000)}),
    ),
    "long name": ("PUT /models/m", "Choose", lambda: json.dumps(sized(LONG_NAME, "algorithm"))),
}


@pytest.mark.parametrize("kind", WASTEFUL)
def test_a_wasteful_body_under_the_size_limit_gets_a_short_refusal(server, kind):
    call, cause, body = WASTEFUL[kind]
    status = 413 if kind == "tiny values" else 422
    detail = server.refusal(status, *call.split(), content=iter([body().encode()]))
    assert cause in detail
    assert len(detail) < 5_000


def test_wasteful_bodies_that_arrive_together_do_not_add_up(server):
    body = filled("[", '{"a":{"b":0}}', "]", MOST // 3)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda _: server.refusal(422, "POST", "/events", content=body), range(3)))


def test_commas_and_quotes_within_text_are_not_counted_as_values(server):
    rows = [item(title='\\",' + ",[{" * 600 + "\\")] * 2_000
    assert server.post("/items", rows)["accepted"] == len(rows)


def test_a_full_queue_refuses_every_kind_of_job_until_one_leaves(server):
    for _ in range(limits.QUEUED_JOBS - len(server.get("/jobs", status="queued"))):
        job = server.post("/models/ratings/tune")
    assert "1,000 jobs" in server.refusal(429, "POST", "/models/ratings/tune")
    assert "1,000 jobs" in server.refusal(429, "POST", "/models/ratings/train")
    assert "1,000 jobs" in server.refusal(429, "POST", "/evaluate/compare", {"models": ["ratings"]})
    assert "1,000 jobs" in server.refusal(429, "POST", "/import", content="user,item,rating\n1,1,1")
    assert list((server.data_dir / "uploads").iterdir()) == []
    server.post(f"/jobs/{job['id']}/cancel")
    server.post(f"/jobs/{server.post('/models/ratings/train')['id']}/cancel")


def test_the_docs_give_every_limit_as_the_code_has_it():
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    table = page.partition("## Limits")[2].partition("\n## ")[0].replace("10¹²", str(10**12))
    cells = re.findall(r"^\|.*\|(.*)\|$", table.replace(",", ""), re.MULTILINE)
    units = {"": 1, " KiB": KIB, " MiB": MIB, " GiB": GIB}
    stated = [int(n) * units[unit] for n, unit in re.findall(r"(\d+)( .iB)?", " ".join(cells))]
    in_order = """
        BODY_BYTES BODY_DEPTH BODY_VALUES OBJECT_FIELDS FIELD_NAME_LENGTH UPLOAD_BYTES BATCH_ROWS
        ID_LENGTH TITLE_LENGTH CATEGORIES_PER_ITEM PROPERTIES_PER_ITEM PROPERTY_DEPTH PROPERTY_BYTES
        MAGNITUDE EARLIEST_TIME LATEST_TIME EVENT_TYPES LIST_LENGTH PAGE_ROWS BATCH_ITEMS
        BATCH_USERS BATCH_ITEMS FILTER_CONDITIONS FILTER_BYTES FILTER_VALUES MODEL_NAME_LENGTH
        CRON_LENGTH MOST_DEPTH MOST_MEMBERS COMPARED_MODELS TUNING_TRIALS QUEUED_JOBS WAIT_SECONDS
    """.split()  # noqa: SIM905
    coded = {name: getattr(v, "year", v) for name, v in vars(limits).items() if name.isupper()}
    coded |= {"MOST_DEPTH": MOST_DEPTH, "MOST_MEMBERS": MOST_MEMBERS}
    assert stated == [coded[name] for name in in_order]
    assert coded.keys() - set(in_order) == {"UTC", "UNIX_MILLISECONDS_FROM"}
