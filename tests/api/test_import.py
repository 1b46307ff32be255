import csv
import gzip
import io
import socket
import zipfile

import psutil
import pytest

from app.limits import EVENT_TYPES
from tests.support.server import PATIENCE, eventually
from tests.support.transfers import BACKENDS, leftovers, many_ratings, server_on

HEADER = "user,item,rating\n"


@pytest.fixture(scope="module", params=BACKENDS)
def running(request):
    with server_on(request.param, request, scale="1..5") as server:
        yield server


@pytest.fixture
def server(running):
    yield running
    # However an import ends, its upload goes.
    eventually(lambda: not leftovers(running), 20)


def revision(server):
    return server.get("/stats")["revision"]


def stars(server, user):
    return {row["item"]: row["rating"] for row in server.get("/ratings", user=user)}


def test_the_file_is_the_body_or_a_form_upload(server):
    job = server.import_text("customer_id;sku;stars\nraw;007;4,5\n")
    assert job["result"]["columns"] == {"user": "customer_id", "item": "sku", "rating": "stars"}
    assert job["result"]["revision"] == revision(server)
    assert stars(server, "raw") == {"007": 4.5}

    upload = {"file": ("ratings.csv.gz", gzip.compress(f"{HEADER}form,a,2\n".encode()))}
    assert server.http.post("/import", files=upload, params={"wait": PATIENCE}).status_code == 200
    assert stars(server, "form") == {"a": 2}


def test_a_zip_loads_its_ratings_and_its_titles(server):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("set/ratings.dat", "zipped::z1::5::978300760\nzipped::z2::3::978300761\n")
        archive.writestr("set/movies.dat", "z1::First (1995)::Comedy|Drama\nz2::Second::Drama\n")
    assert server.import_text(packed.getvalue())["status"] == "succeeded"
    assert stars(server, "zipped") == {"z1": 5, "z2": 3}
    assert server.get("/items", item="z1")[0]["categories"] == ["Comedy", "Drama"]


def test_an_empty_export_imports_as_no_rows(server):
    assert server.import_text("")["result"]["findings"] == ["The file has no rows of data."]


def test_a_request_without_one_file_starts_no_job(server):
    jobs = server.get("/jobs")
    form = {"files": {"file": b"a,b,1"}, "data": {"kind": "events"}}
    assert "options in the query" in server.refusal(422, "POST", "/import", **form)
    assert "kind" in server.refusal(422, "POST", "/import?kind=users", content="a,b,1")
    assert server.get("/jobs") == jobs


def test_a_dry_run_reports_and_stores_nothing(server):
    before = revision(server), server.get("/event-types")
    text = "user,item,type\ndry,a,unheard\ndry,b,view\n,c,view\n"
    result = server.import_text(text, kind="events", dry_run=True)["result"]
    assert [result[name] for name in ("rows", "accepted", "rejected", "dry_run")] == [3, 2, 1, True]
    assert (revision(server), server.get("/event-types")) == before


def test_every_reject_can_be_downloaded(server):
    good = "".join(f"mixed,m{n},3\n" for n in range(40))
    job = server.import_text(HEADER + good + "mixed,word,five\n" * 24 + "mixed,high,9\n")
    assert (job["result"]["accepted"], job["result"]["rejected"]) == (40, 25)
    assert len(stars(server, "mixed")) == 40
    download = server.http.get(f"/jobs/{job['id']}/rejects").content.decode("utf-8-sig")
    rejects = list(csv.DictReader(io.StringIO(download)))
    assert [int(row["line"]) for row in rejects] == list(range(42, 67))
    assert "five" in rejects[0]["cause"]
    assert "high" in rejects[-1]["text"]


def test_a_file_of_mostly_rejects_stores_nothing(server):
    before = revision(server)
    job = server.import_text(HEADER + "poor,a,3\npoor,b,bad\npoor,c,worse\n")
    assert job["status"] == "failed"
    assert "bad" in job["error"]
    assert revision(server) == before


def test_too_many_event_types_store_nothing(server):
    before = revision(server)
    text = "user,item,type\n" + "".join(f"typed,a,type{n}\n" for n in range(EVENT_TYPES))
    job = server.import_text(text, kind="events")
    assert job["status"] == "failed"
    assert "types" in job["error"]
    assert revision(server) == before


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("ratings", HEADER + "again,a,3\nagain,b,4\n"),
        # The two rows of a pair are stored by different transactions.
        ("ratings", HEADER + "twice,a,1\n" + "filler,a,2\n" * 25_000 + "twice,a,5\n"),
        ("events", "user,item,type\nagain,a,view\nagain,a,view\nagain,b,Hum\n"),
        ("events", "user,item,value,id\nping,a,1,p\n" + "filler,a,1,f\n" * 15_000 + "ping,a,9,p\n"),
        ("items", "item,title,price\nagain,Tea,2.5\n"),
        ("items", "item,title\ntwice,Old\n" + "filler,Same\n" * 3_999 + "twice,New\nfiller,Last\n"),
    ],
    ids=["ratings", "repeated pair", "events", "repeated event", "items", "repeated item"],
)
def test_importing_again_changes_nothing(server, kind, text):
    before = revision(server)
    assert server.import_text(text, kind=kind)["result"]["revision"] > before
    first = server.get("/stats"), server.get(f"/{kind}")
    assert server.import_text(text, kind=kind)["status"] == "succeeded"
    assert (server.get("/stats"), server.get(f"/{kind}")) == first


def test_identical_events_each_count(server):
    server.import_text("user,item,type\n" + "looker,a,view\n" * 3, kind="events")
    assert len(server.get("/events", user="looker")) == 3


def worker_of(server):
    children = psutil.Process(server.process.pid).children()
    return next(child for child in children if "worker" in child.cmdline())


def test_an_import_cancelled_while_it_is_checked_stores_nothing(server):
    before = revision(server)
    job = server.http.post("/import", content=many_ratings(2_000, "cancelled")).json()
    eventually(lambda: server.get(f"/jobs/{job['id']}")["status"] == "running")
    server.post(f"/jobs/{job['id']}/cancel")
    assert server.get(f"/jobs/{job['id']}", wait=PATIENCE)["status"] == "cancelled"
    assert revision(server) == before


def test_a_killed_import_resumes_and_nothing_sees_half_of_it(server):
    server.put("/models/watcher", {"algorithm": "baseline", "validate": False})
    before, worker = server.get("/stats")["ratings"], worker_of(server)
    job = server.http.post("/import", content=many_ratings(2_500, "killed")).json()
    eventually(lambda: stars(server, "killed0"))
    worker.kill()
    assert before < server.get("/stats")["ratings"] < before + 125_000

    assert "runs to its end" in server.refusal(409, "POST", f"/jobs/{job['id']}/cancel")
    assert "half stored" in server.refusal(409, "GET", "/export?wait=0")
    assert "half stored" in server.refusal(409, "GET", "/backup?wait=0")
    # A write that comes after the upload outranks the file, however late that is stored.
    live = {"user": "killed2499", "item": "i493", "rating": 1.5, "timestamp": 1_600_002_499}
    server.post("/ratings", live)

    assert server.train("watcher")["rows"] == before + 125_000
    assert server.get(f"/jobs/{job['id']}")["result"]["accepted"] == 125_000
    assert server.get("/stats")["ratings"] == before + 125_000
    assert stars(server, "killed2499")["i493"] == 1.5


def send_head(server, length):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE)
    head = f"POST /import HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
    client.sendall(f"{head}{HEADER}cut,a,3\n".encode())
    return client


def test_an_upload_that_breaks_off_starts_no_job(server):
    jobs = server.get("/jobs", kind="import")
    with send_head(server, 1_000):
        eventually(lambda: leftovers(server))
    eventually(lambda: not leftovers(server))
    assert server.get("/jobs", kind="import") == jobs
