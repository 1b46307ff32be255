"""Requests a second through a real socket, from wrk, on one API process."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.datasets import ITEM, USER, Folders
from benchmarks.service import running

_ROUNDS = 3
_SECONDS = 3
_TOPN, _PREDICT = "/topn?user=USER&model=", "/predict?user=USER&item=ITEM&model="
# A path, and the share of requests that are writes. Those come last: they leave users to fold in.
_LOADS = [
    (f"{_PREDICT}bias_svd", 0),
    (f"{_PREDICT}auto_rating", 0),
    (f"{_TOPN}bias_svd", 0),
    (f"{_TOPN}auto_rating", 0),
    (f"{_TOPN}implicit_als", 0),
    (f"{_TOPN}auto_ranking", 0),
    (f"{_TOPN}implicit_als&category=3", 0),
    (f"{_TOPN}implicit_als", 0.1),
    (f"{_TOPN}auto_ranking", 0.1),
    ("/ratings", 1),
]


def measure(folders: Folders) -> Iterator[dict[str, Any]]:
    rows = folders.read("ml-latest-small")
    for column in (USER, ITEM):
        rows[:, column] = np.unique(rows[:, column], return_inverse=True)[1] + 1
    users, items = (int(rows[:, column].max()) for column in (USER, ITEM))
    with running() as service:
        service.load(rows)
        service.change_items([{"item": n + 1, "categories": [n % 10]} for n in range(items)])
        for name in ("bias_svd", "implicit_als", "auto_rating", "auto_ranking"):
            service.fit(name)
        for path, writes in _LOADS:
            connections = 32 if writes == 1 else 16
            script = Path(__file__).with_name("load.lua")
            options = ["-t1", f"-c{connections}", f"-d{_SECONDS}s", "-s", script]
            command = ["wrk", *options, service.http.base_url, "--", path, users, items, writes]
            rates, tails = zip(*(_run_wrk(command) for _ in range(_ROUNDS)), strict=True)
            yield {
                "request": path,
                "writes": f"{writes:.0%}",
                "per second": round(median(rates)),
                "p99 ms": round(median(tails), 1),
            }


def _run_wrk(command: list[object]) -> tuple[float, float]:
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    rate, tail, failures = map(float, done.stderr.split())
    if failures:
        raise SystemExit(f"{failures:.0f} requests failed")
    return rate, tail
