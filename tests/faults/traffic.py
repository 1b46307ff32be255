"""Clients that work on through kills, send again what got no answer, and note what was promised."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count

import httpx

from tests.faults.scenes import TWO_BATCHES, events_file
from tests.support.server import PATIENCE

_WRITERS = 3
_FILE = events_file(TWO_BATCHES)


class Traffic:
    def __init__(self, server, seed):
        self.events, self.ratings, self.counts = [], {}, Counter()
        self._server, self._seed = server, seed
        self._numbers, self._ending, self._clients = count(), threading.Event(), []

    @contextmanager
    def flowing(self):
        steps = [self._import, self._train, self._predict]
        steps += [
            partial(self._write, f"writer{n}", random.Random(self._seed + n))
            for n in range(_WRITERS)
        ]
        with ThreadPoolExecutor(len(steps)) as threads:
            self._clients = [threads.submit(self._repeat, step) for step in steps]
            try:
                yield
            finally:
                self._ending.set()
        self.check()

    def check(self):
        """Raise what any client has failed with."""
        for client in self._clients:
            if client.done():
                client.result()

    def _repeat(self, step):
        while not self._ending.wait(0.03):
            step()

    def _call(self, method, path, **request):
        deadline = time.monotonic() + PATIENCE
        was_cut_off = False
        while True:
            try:
                response = self._server.http.request(method, path, **request)
            except httpx.TransportError as error:
                assert time.monotonic() < deadline, "The server did not come back"
                was_cut_off |= not isinstance(error, httpx.ConnectError)
                time.sleep(0.1)
            else:
                assert response.is_success, response.text
                self.counts["writes cut off and sent again"] += was_cut_off and method != "GET"
                return response.json()

    def _write(self, user, rng):
        pair = {"user": user, "item": str(rng.randrange(1, 50))}
        if (chance := rng.random()) < 0.5:
            ids = [str(next(self._numbers)) for _ in range(3)]
            self._call("POST", "/events", json=[pair | {"type": "live", "id": id_} for id_ in ids])
            self.events += ids
        elif chance < 0.9:
            rating = rng.randint(1, 5)
            self._call("POST", "/ratings", json=pair | {"rating": rating})
            self.ratings[user, pair["item"]] = rating
        else:
            self._call("DELETE", "/ratings", params=pair)
            self.ratings.pop((user, pair["item"]), None)
        self.counts["acknowledged writes"] += 1

    def _succeeds(self, job):
        while job["status"] in ("queued", "running"):
            job = self._call("GET", f"/jobs/{job['id']}", params={"wait": 1})
        return job["status"] == "succeeded"

    def _import(self):
        if self._succeeds(self._call("POST", "/import?kind=events", content=_FILE)):
            assert self._call("GET", "/stats")["events_by_type"]["imported"] == TWO_BATCHES
        # The data stays small, and the tombstones bring on new checkpoints.
        self._call("DELETE", "/events", params={"type": "imported"})

    def _train(self):
        self._succeeds(self._call("POST", "/models/ratings/train"))

    def _predict(self):
        answer = self._call("GET", "/predict", params={"user": 1, "item": 1})
        assert answer["source"] != "fallback"
        assert 1 <= answer["rating"] <= 5
        self.counts["predictions"] += 1
