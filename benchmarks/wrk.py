"""Load through a real socket, with a different user and item in each request."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import ITEM, USER, Table

_SECONDS = 2


class Throughput(NamedTuple):
    per_second: float
    p99_ms: float


def load(url: object, path: str, rows: Table, writes: float = 0) -> Throughput:
    """USER and ITEM in the path become ids, which must count from 1 in `rows`.

    `writes` is the share of requests that post a rating instead.
    """
    connections = 32 if writes == 1 else 16
    script = Path(__file__).with_name("load.lua")
    users, items = (int(rows[:, column].max()) for column in (USER, ITEM))
    options = ["-t1", f"-c{connections}", f"-d{_SECONDS}s", "-s", script]
    command = ["wrk", *options, url, "--", path, users, items, writes]
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    rate, tail, failures = map(float, done.stderr.split())
    if failures:
        raise SystemExit(f"{failures:.0f} requests for {path} failed")
    return Throughput(rate, tail)
