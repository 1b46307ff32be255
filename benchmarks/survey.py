"""The time of every call, for every algorithm, as one caller sees it."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from app.models.registry import algorithm
from benchmarks.datasets import USER, Folders, Table, as_json, renumbered
from benchmarks.service import Service, running

_CALLS = 21
_ENOUGH_SECONDS = 1


def _milliseconds(call: Callable[[int], object]) -> float:
    """The median over calls that are given 1, 2, 3 and so on, to use as an id."""
    seconds: list[float] = []
    while len(seconds) < _CALLS and sum(seconds) < _ENOUGH_SECONDS:
        started = time.perf_counter()
        call(len(seconds) + 1)
        seconds.append(time.perf_counter() - started)
    return round(1000 * median(seconds), 1)


def algorithms(
    folders: Folders, data: str, names: Sequence[str], params: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    training, test = renumbered(*folders.split(data, "random"))
    with running() as service:
        service.load(training)
        service.categorize(training)
        for name in names:
            fit = round(service.fit(name, **params)["fit_seconds"], 2)
            calls = _scoring_calls(service, name, training, test)
            yield {"algorithm": name, "fit s": fit} | {
                f"{label} ms": _milliseconds(call) for label, call in calls.items()
            }


def _scoring_calls(
    service: Service, model: str, training: Table, test: Table
) -> dict[str, Callable[[int], object]]:
    users, counts = np.unique(training[:, USER], return_counts=True)
    longest = training[training[:, USER] == users[counts.argmax()]][:200]
    history = [{"item": row["item"], "rating": row["rating"]} for row in as_json(longest)]
    rates = algorithm(model).task == "rating"
    tested = as_json(test[np.argsort(test[:, USER])[:10_000]], "rating" if rates else None)

    def post(path: str, **body: object) -> object:
        return service.send("POST", path, {}, json=body | {"model": model})

    calls: dict[str, Callable[[int], object]] = {
        "topn": lambda n: post("/topn", user=n),
        "filtered": lambda n: post("/topn", user=n, category=n % 10),
        "fold-in": lambda n: post("/topn", history=history[n:]),
        "batch of 500": lambda _: post("/topn/batch", users=list(range(1, 501))),
        "similar": lambda n: post("/similar", items=[n]),
        "explain": lambda n: service.explain(n, n, model=model),
        "evaluate 10,000": lambda _: post("/evaluate", test=tested),
    }
    return calls | ({"predict": lambda n: service.predict(n, n, model=model)} if rates else {})


def data_calls(folders: Folders, data: str, database_url: str) -> Iterator[dict[str, Any]]:
    [rows] = renumbered(folders.read(data))
    with running(PENCHANT_DATABASE_URL=database_url) as service:

        def post_ratings(count: int, call: int) -> object:
            batch = [{"user": f"{count}-{call}", "item": n + 1, "rating": 4} for n in range(count)]
            return service.add_ratings(batch)

        def command(*arguments: str) -> object:
            program = [sys.executable, "-m", "app.cli", *arguments]
            return subprocess.run(program, env=service.variables, check=True, capture_output=True)

        service.load(rows)
        calls: dict[str, Callable[[int], object]] = {
            "POST /ratings, 1 row": partial(post_ratings, 1),
            "POST /ratings, 1,000 rows": partial(post_ratings, 1_000),
            "GET /users": service.user,
            "DELETE /users": service.erase_user,
            "GET /stats": lambda _: service.stats(),
            "GET /export": lambda _: sum(map(len, service.export())),
            "GET /export, Parquet": lambda _: sum(map(len, service.export(format="parquet"))),
            "GET /backup": lambda _: sum(map(len, service.backup())),
            "penchant --help": lambda _: command("--help"),
            "penchant evaluate": lambda _: command("evaluate"),
        }
        for label, call in calls.items():
            yield {"call": label, "ms": _milliseconds(call)}
