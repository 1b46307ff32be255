import pytest

from tests.support.server import Server

GOOD = '{"user": "u", "item": "i", "rating": 1}'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("strict"), "--no-worker", scale="0..1") as started:
        yield started


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("rating", v) for v in ("NaN", "1e999", "true", '"1"', "null", "[1]", "2798", "9" * 400)],
        *[("user", v) for v in ('""', '" "', "null", "true", "1.5", "NaN", "{}", r'"a\u0000"')],
        *[("timestamp", v) for v in ('"soon"', "true", "1e30", "NaN", '"0001-01-01T00:00+05:00"')],
        ("ratting", "1"),
    ],
)
def test_a_bad_field_is_named_and_its_batch_stores_nothing(server, field, value):
    body = f'[{GOOD}, {GOOD[:-1]}, "{field}": {value}}}]'
    assert f"[1].{field}" in server.refusal(422, "POST", "/ratings", content=body)
    assert server.get("/stats")["revision"] == 0


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("/ratings", "", "user"),
        ("/ratings", "user=1", "not JSON"),
        ("/ratings", "7", "list"),
        ("/ratings", r'{"user": "\ud800", "item": 1, "rating": 1}', "not JSON"),
        ("/ratings", b'{"user": "\xff"}', "not JSON"),
        ("/events", '{"user": 1, "item": 1, "value": -1}', "value"),
        ("/items", '{"item": 1, "properties": {"a": [NaN]}}', "properties"),
        ("/items", r'{"item": 1, "title": "\u0000"}', "title"),
        ("/items", '{"item": 1, "categories": "tea"}', "categories"),
        ("/topn", '{"filter": {"price": {"above": 5}}}', "filter.price.above"),
        ("/topn", '{"filter": {"price": {"gt": NaN}}}', "filter.price.gt"),
        ("/topn", '{"filter": {"brand": {"eq": null}}}', "filter.brand"),
        ("/topn", '{"history": [{"item": 1, "rating": 9}]}', "history[0].rating"),
        ("/evaluate", '{"test": []}', "test"),
        ("/evaluate/compare", '{"models": ["baseline"], "split": "best"}', "split"),
        ("/import?kind=things", "a,b", "kind"),
    ],
)
def test_a_bad_body_is_refused_with_its_cause(server, path, body, named):
    assert named in server.refusal(422, "POST", path, content=body)


@pytest.mark.parametrize(
    ("status", "call", "named"),
    [
        (422, "GET /predict?user=1", "item"),
        (422, "GET /predict?user=1&user=2&item=1", "user"),
        (422, "GET /topn?usr=1", "usr"),
        (422, "GET /topn?n=0", "n:"),
        (422, "GET /topn?user=%00", "NUL"),
        (422, "GET /topn?filter=price", "filter"),
        (422, "GET /topn?revision=99", "revision"),
        (404, "GET /topn?model=nope", "nope"),
        (422, "DELETE /ratings", "user or item"),
        (422, "DELETE /events?user=", "user"),
        (422, "DELETE /items", "item"),
        (422, "GET /jobs/99999999999999999999", "job_id"),
        (404, "GET /jobs/5", "no job 5"),
        (409, "DELETE /models/ratings", "default"),
        (409, "GET /evaluate", "no trained version"),
        (404, "GET /nowhere", "/docs"),
        (405, "PUT /predict", "PUT /predict"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(server, status, call, named):
    assert named in server.refusal(status, *call.split())


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"algorithm": "magic"}, "bias_svd"),
        ({"algorithm": "bias_svd", "params": {"factor": 8}}, "factor"),
        ({"algorithm": "bias_svd", "params": {"factors": 0}}, "factors"),
        ({"algorithm": "bias_svd", "retrain": "often"}, "retrain"),
        ({"algorithm": "popular"}, "must predict ratings"),
    ],
)
def test_a_bad_model_is_refused_at_registration(server, body, named):
    assert named in server.refusal(422, "PUT", "/models/ratings", body)
