import json
import stat

import pytest

RATING = {"user": 1, "item": 1, "rating": 1}


def bearer(key):
    return {"authorization": f"Bearer {key}"}


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (403, {"host": "shop.example"}),
        (403, {"host": "127.0.0.1.shop.example"}),
        (403, {"origin": "https://shop.example"}),
        (403, {"origin": "http://localhost:3000"}),
        (403, {"origin": "null"}),
        (403, {"sec-fetch-site": "cross-site"}),
        (401, {"x-forwarded-for": "192.0.2.1"}),
        (401, {"authorization": "Bearer wrong"}),
    ],
)
def test_without_a_key_only_programs_of_this_machine_may_call(empty, status, headers):
    empty.refusal(status, "POST", "/ratings", RATING, headers=headers)
    assert empty.get("/ratings") == []


def test_the_services_own_pages_may_call(empty):
    assert empty.http.get("/stats", headers={"origin": empty.url}).is_success
    assert empty.http.get("/stats", headers={"host": "[::1]:8000"}).is_success


def test_each_scope_includes_the_ones_before_it_until_it_is_revoked(empty):
    calls = [("GET", "/topn", None), ("POST", "/items", {"item": 1}), ("GET", "/keys", None)]
    for allowed, scope in enumerate(["read", "write", "admin"], 1):
        key = empty.command("key", "create", scope, "--scope", scope).stdout.strip()
        statuses = [
            empty.http.request(method, path, json=body, headers=bearer(key)).status_code
            for method, path, body in calls
        ]
        assert statuses == [200] * allowed + [403] * (3 - allowed)
    *_, newest = json.loads(empty.command("key", "list", "--json").stdout)
    assert empty.command("key", "revoke", newest["id"]).returncode == 0
    empty.refusal(401, "GET", "/topn", headers=bearer(key))
    written = [empty.log, *empty.data_dir.glob("penchant.db*")]
    assert not any(key.encode() in path.read_bytes() for path in written)


def test_past_loopback_a_key_is_generated_once_and_required(serve):
    server = serve("--host", "0.0.0.0", "--no-worker")
    key_file = server.data_dir / "admin.key"
    key = key_file.read_text().strip()
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert f"cat {key_file}" in server.log.read_text()
    server.restart()
    server.refusal(401, "GET", "/topn")
    assert server.get("/health") == {"status": "ok"}
    assert server.http.get("/keys", headers=bearer(key) | {"host": "shop.example"}).is_success
    assert "first" in server.command("key", "list").stdout
    assert key not in server.log.read_text()


def test_a_configured_key_is_required_and_listed_origins_pass_cors(serve, empty):
    server = serve("--no-worker", api_key="open sesame", cors_origins="https://shop.example")
    server.refusal(401, "GET", "/topn")
    assert server.http.get("/topn", headers=bearer("open sesame")).is_success
    preflight = {
        "origin": "https://shop.example",
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization,content-type",
    }
    allowed = server.http.options("/topn", headers=preflight).headers
    assert allowed["access-control-allow-origin"] == "https://shop.example"
    assert (
        "access-control-allow-origin" not in empty.http.options("/topn", headers=preflight).headers
    )
