import json
import re
import subprocess

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.server import eventually


def samples(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_several_processes_agree_on_writes_and_add_up_their_metrics(serve, database_url):
    server = serve("--demo", "--workers", "2", database_url=database_url)
    eventually(lambda: server.log.read_text().count("startup complete") == 2)
    server.train("ranking", "popular")
    # A new connection each time, so that both processes answer.
    with httpx.Client(
        base_url=server.url, headers={"connection": "close"}, trust_env=False
    ) as anyone:
        listed = []
        for _ in range(30):
            revision = server.post("/events", [{"user": "new", "item": i} for i in listed[-1:]])[
                "revision"
            ]
            answer = anyone.get("/topn", params={"user": "new", "revision": revision}).json()
            listed.append(answer["items"][0]["item"])
    assert len(set(listed)) == 30

    def counted():
        return samples(server).get(
            ("penchant_request_duration_seconds_count", "GET", "/topn", "200")
        )

    eventually(lambda: counted() == 30, 5)
    found = samples(server)
    assert sum(n for key, n in found.items() if key[0] == "penchant_answers_total") == 30
    assert (found["penchant_jobs", "train", "succeeded"], found["penchant_queue_depth",]) == (1, 0)
    assert found["penchant_snapshot_age_seconds", "ranking"] > 0


def test_another_process_sees_a_write_unasked(serve):
    writer, reader = serve("--no-worker"), serve("--no-worker")
    writer.post("/items", {"item": "a"})
    eventually(lambda: reader.top() == ["a"], 10)


def test_the_log_has_request_ids_and_no_user_ids(empty):
    response = empty.http.get("/topn?user=private-name", headers={"x-request-id": "trace-1"})
    assert response.headers["x-request-id"] == "trace-1"
    eventually(lambda: "trace-1" in empty.log.read_text(), 10)
    *_, last = map(json.loads, empty.log.read_text().splitlines())
    assert (last["route"], last["status"], last["request_id"]) == ("/topn", 200, "trace-1")
    assert "private-name" not in empty.log.read_text()


def test_the_docs_page_needs_nothing_from_elsewhere(empty):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', empty.http.get("/docs").text)
    assert len(addresses) == 3
    assert all(path.startswith("/") and empty.http.get(path).is_success for path in addresses)


def test_the_schemas_admit_the_short_forms_and_require_no_defaulted_field(empty):
    document = empty.get("/openapi.json")
    schemas = document["components"]["schemas"]

    def forms(schema):
        if "$ref" in schema:
            return forms(schemas[schema["$ref"].rpartition("/")[2]])
        return set().union(*map(forms, schema.get("anyOf", []))) or {str(schema["type"])}

    body = document["paths"]["/ratings"]["post"]["requestBody"]["content"]["application/json"]
    assert forms(body["schema"]) == {"object", "array"}
    assert forms(schemas["RatingRow"]["properties"]["timestamp"]) == {"string", "number", "null"}
    fields = schemas["TopRequest"]["properties"]
    assert {"object", "array", "string"} < forms(
        fields["filter"]["anyOf"][0]["additionalProperties"]
    )
    assert "default" not in fields["n"]
    assert fields["n"]["description"].endswith("Default: `10`.")


def test_every_routes_example_works(films):
    (films.folder / "ratings.csv").write_text("user,item,rating\nann,1,5\nann,2,4\nann,3,x\n")
    operations = [
        (method.upper(), path, re.search(r"```sh\n(.*)\n```", operation["description"])[1])
        for path, methods in films.get("/openapi.json")["paths"].items()
        for method, operation in methods.items()
    ]
    refused = {}
    for method, path, command in sorted(operations, key=lambda operation: operation[0] == "DELETE"):
        command = command.replace("localhost:8000", films.url.removeprefix("http://"))
        status = subprocess.check_output(
            f"{command} -s -o /dev/null -w '%{{http_code}}'",
            shell=True,
            cwd=films.folder,
            text=True,
        )
        if not status.startswith("2"):
            refused[f"{method} {path}"] = status
    # These name things that only the reader has, or need an empty service.
    assert refused == {
        "GET /jobs/{job_id}/rejects": "404",
        "DELETE /keys/{key_id}": "404",
        "POST /demo": "409",
        "POST /restore": "409",
    }
