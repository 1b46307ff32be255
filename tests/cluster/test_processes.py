"""Several API processes and workers, started at once on one empty PostgreSQL database."""

import json
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from tests.support.generated import as_csv, tastes
from tests.support.server import PATIENCE, Server, eventually


def start_together(stack, servers):
    with ThreadPoolExecutor() as threads:
        return list(threads.map(stack.enter_context, servers))


def jobs_started(launcher):
    lines = launcher.log.read_text().splitlines()
    return [json.loads(line)["job"] for line in lines if '"Job started"' in line]


def test_two_apis_and_two_workers_share_the_work(postgres, tmp_path):
    url = postgres.new_database()
    # The first two only lend their settings and logs to the workers.
    launchers, apis = (
        [Server(tmp_path, "--no-worker", database_url=url) for _ in range(2)] for _ in range(2)
    )
    with ExitStack() as stack:
        for launcher in launchers:
            stack.callback(stack.enter_context(launcher.spawn("worker")).terminate)
        one, other = start_together(stack, apis)

        assert one.import_text(as_csv(tastes()))["status"] == "succeeded"
        assert other.train("ranking", "popular")["version"] == 1
        for writer, reader, user in (one, other, "ann"), (other, one, "bob"):
            [best] = other.top(user="nobody", n=1)
            revision = writer.post("/events", [{"user": user, "item": best}])["revision"]
            assert best not in reader.top(user=user, revision=revision)

        def both_have_worked():
            names = [f"model-{number}" for number in range(6)]
            for name in names:
                one.put(f"/models/{name}", {"algorithm": "baseline"})
            for job in [other.post(f"/models/{name}/train") for name in names]:
                assert one.get(f"/jobs/{job['id']}", wait=PATIENCE)["status"] == "succeeded"
            return all(map(jobs_started, launchers))

        eventually(both_have_worked)
        version = one.train("ratings", "item_mean")["version"]
        eventually(
            lambda: all(api.get("/predict", user=1, item=1)["version"] == version for api in apis)
        )

        started = Counter(job for launcher in launchers for job in jobs_started(launcher))
        assert set(started.values()) == {1}
        assert set(started) == {job["id"] for job in one.get("/jobs", limit=1000)}


class Exposed(Server):
    """It takes itself to be open to the network, as in a container, but listens on loopback."""

    def __init__(self, folder, **settings):
        uvicorn = Path(sys.executable).with_name("uvicorn")
        super().__init__(folder, "--host", "127.0.0.1", program=uvicorn, host="0.0.0.0", **settings)

    def spawn(self, _serve, *arguments):
        return super().spawn("app.main:app", *arguments)


def test_first_starts_agree_on_one_admin_key(postgres, tmp_path):
    url = postgres.new_database()
    with ExitStack() as stack:
        apis = start_together(stack, [Exposed(tmp_path, database_url=url) for _ in range(2)])
        secret = (apis[0].data_dir / "admin.key").read_text().strip()
        key = {"authorization": f"Bearer {secret}"}
        for api in apis:
            api.refusal(401, "GET", "/keys")
            eventually(lambda api=api: api.http.get("/keys", headers=key).is_success)
            assert len(api.http.get("/keys", headers=key).json()) == 1
