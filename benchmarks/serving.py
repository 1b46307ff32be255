"""Requests a second on one API process, for the default models beside the plain ones."""

from collections.abc import Iterator
from statistics import median
from typing import Any

from benchmarks import wrk
from benchmarks.datasets import Folders, Table, renumbered
from benchmarks.service import Service, running

_ROUNDS = 3
_TOPN, _PREDICT = "/topn?user=USER&model=", "/predict?user=USER&item=ITEM&model="
_READS = [
    f"{_PREDICT}bias_svd",
    f"{_PREDICT}auto_rating",
    f"{_TOPN}bias_svd",
    f"{_TOPN}auto_rating",
    f"{_TOPN}implicit_als",
    f"{_TOPN}auto_ranking",
    f"{_TOPN}implicit_als&category=3",
]


def measure(folders: Folders, data: str, database_url: str) -> Iterator[dict[str, Any]]:
    [rows] = renumbered(folders.read(data))
    with running(PENCHANT_DATABASE_URL=database_url) as service:
        service.load(rows)
        service.categorize(rows)
        for name in ("bias_svd", "implicit_als", "auto_rating", "auto_ranking"):
            service.fit(name)
        for path in _READS:
            yield _under_load(service, path, rows)

        service.put_model("endless", "bias_svd", params={"epochs": 1000, "factors": 512})
        training = service.train("endless")
        yield _under_load(service, f"{_TOPN}auto_ranking", rows) | {"meanwhile": "training"}
        if service.cancel(training)["status"] == "succeeded":
            raise SystemExit("The training ended too soon: take more data")
        service.finish(training)

        # Writes come last, since they leave users to fold in.
        for path in (f"{_TOPN}implicit_als", f"{_TOPN}auto_ranking"):
            yield _under_load(service, path, rows, 0.1) | {"meanwhile": "10% writes"}
        yield _under_load(service, "POST /ratings", rows, 1)


def _under_load(service: Service, path: str, rows: Table, writes: float = 0) -> dict[str, Any]:
    runs = [wrk.load(service.http.base_url, path, rows, writes) for _ in range(_ROUNDS)]
    return {
        "request": path,
        "per second": round(median(run.per_second for run in runs)),
        "p99 ms": round(median(run.p99_ms for run in runs), 1),
    }
