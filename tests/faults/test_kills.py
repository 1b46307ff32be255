"""SIGKILL at random moments, under writes, imports and training. `--kills` says how many."""

import random
import time
from collections import Counter

from app.client import Penchant
from app.db import jobs
from tests.faults.processes import api_processes, family, kill, leaving_no_process, worker_of
from tests.faults.scenes import expire_leases, stray_files
from tests.faults.traffic import Traffic
from tests.support.server import eventually

_LONGEST_CALM_SECONDS = 0.8


class Killer:
    """Each method kills, and sees the service started again as a process manager would."""

    def __init__(self, server, database, rng):
        self._server, self._database, self._rng = server, database, rng

    def the_worker(self):
        kill(worker_of(self._server))
        expire_leases(self._database)

    def one_of_two_api_processes(self):
        kill(self._rng.choice(api_processes(self._server)))

    def serve_alone(self):
        with leaving_no_process(self._server):
            self._server.process.kill()
        self._start_again()

    def every_process(self):
        kill(*family(self._server))
        self._start_again()

    def _start_again(self):
        self._server.process.wait()
        expire_leases(self._database)
        self._server.start("--workers", str(self._rng.choice([1, 2])))

    def strike(self, victim):
        """Return who it was, since a lone API process is `serve` itself."""
        if victim == "one_of_two_api_processes" and len(api_processes(self._server)) == 1:
            victim = "serve_alone"
        getattr(self, victim)()
        return victim


def victims(rng, count):
    """Every kind once while there are two API processes, and then any."""
    first = ["the_worker", "one_of_two_api_processes", "serve_alone", "every_process"]
    later = rng.choices(first, [4, 3, 1, 2], k=count)
    return (first + later)[:count]


def test_kills_lose_nothing_and_leave_nothing(
    database_url, serve, connect, temp_dir, pytestconfig, capsys
):
    seed = pytestconfig.getoption("--kill-seed")
    server = serve("--demo", "--workers", "2", database_url=database_url)
    server.train("ratings", "bias_svd", validate=False)
    database, rng, traffic = connect(server), random.Random(seed), Traffic(server, seed)
    killer, killed = Killer(server, database, rng), Counter()

    def attempts():
        traffic.check()
        with database.read() as reader:
            return sum(job.attempt for job in jobs.list_jobs(reader))

    with traffic.flowing():
        for victim in victims(rng, pytestconfig.getoption("--kills")):
            # A worker that is still starting has nothing to lose.
            before = attempts()
            eventually(lambda before=before: attempts() > before)
            time.sleep(rng.uniform(0, _LONGEST_CALM_SECONDS))
            killed[killer.strike(victim)] += 1

    assert_stored_as_acknowledged(server, traffic)
    # The worker's memory, built from checkpoints and the feed, agrees with the database.
    assert server.train("ratings")["rows"] == server.get("/stats")["ratings"]
    with leaving_no_process(server):
        server.stop()
    with database.read() as reader:
        all_jobs = jobs.list_jobs(reader)
    for job in all_jobs:
        assert job.status == "succeeded" or "The worker died" in str(job.error), job
    log = server.log.read_text()
    assert "is damaged" not in log
    assert "Traceback" not in log
    assert stray_files(server) == set()
    assert list(temp_dir.iterdir()) == []

    figures = {
        **{f"kills of {victim.replace('_', ' ')}": number for victim, number in killed.items()},
        **traffic.counts,
        **Counter(f"{job.kind} jobs {job.status}" for job in all_jobs),
        "jobs taken up again": sum(job.attempt > 1 for job in all_jobs),
    }
    with capsys.disabled():
        print(f"\n\n| {'PostgreSQL' if database_url else 'SQLite'} | Count |\n|---|---|")
        print("\n".join(f"| {name} | {number:,} |" for name, number in sorted(figures.items())))


def assert_stored_as_acknowledged(server, traffic):
    with Penchant(server.url) as client:
        events = [row["id"] for row in client.events(type="live")]
        ratings = {(row["user"], row["item"]): row["rating"] for row in client.ratings()}
    assert traffic.events
    assert sorted(events) == sorted(traffic.events)
    assert {pair: v for pair, v in ratings.items() if "writer" in pair[0]} == traffic.ratings
