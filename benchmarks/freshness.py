"""How much of a retrain's gain folding in recovers, and how long a folded-in list takes."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from app.models.registry import algorithm
from benchmarks.accuracy import score
from benchmarks.datasets import ITEM, USER, Folders, Table, as_json
from benchmarks.service import Service, running

_LEFT_OUT_USERS = 500
_HISTORY_ROWS = 200


def measure(folders: Folders, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    for name in names:
        as_events = algorithm(name).task == "ranking"
        training, test = folders.split("ml-1m", "last", as_events=as_events)
        users = np.random.default_rng(0).choice(np.unique(test[:, USER]), _LEFT_OUT_USERS, False)
        is_new, test = np.isin(training[:, USER], users), test[np.isin(test[:, USER], users)]
        quality = _ndcg if as_events else _rmse
        with running() as service:
            service.load(training[~is_new], as_events=as_events)
            service.fit(name)
            unknown = quality(service, name, test)
            service.load(training[is_new], as_events=as_events)
            folded = quality(service, name, test)
            service.fit(name)
            retrained = quality(service, name, test)
            yield {
                "algorithm": name,
                "metric": "ndcg" if as_events else "rmse",
                "fallback": unknown,
                "folded in": folded,
                "retrained": retrained,
                "recovered": (folded - unknown) / (retrained - unknown),
                "median ms": _folded_list_milliseconds(service, name, training),
            }


def _rmse(service: Service, model: str, test: Table) -> float:
    return score(service, model, test)["rmse"]


def _ndcg(service: Service, model: str, test: Table) -> float:
    """From the lists themselves, since /evaluate never folds in."""
    users = np.unique(test[:, USER]).astype(int).tolist()
    discounts = 1 / np.log2(np.arange(10) + 2)
    gains = []
    for user, listed in zip(users, service.topn_batch(users, model=model)["results"], strict=True):
        wanted = test[test[:, USER] == user, ITEM]
        hits = np.isin([int(entry["item"]) for entry in listed["items"]], wanted)
        gains.append(discounts[hits].sum() / discounts[: len(wanted)].sum())
    return float(np.mean(gains))


def _folded_list_milliseconds(service: Service, model: str, rows: Table) -> float:
    """Each list is a new user's first, so that none comes from the cache of folded-in users."""
    users, counts = np.unique(rows[:, USER], return_counts=True)
    seconds = []
    for user in users[counts >= _HISTORY_ROWS][:200]:
        history = as_json(rows[rows[:, USER] == user][:_HISTORY_ROWS])
        service.add_ratings([row | {"user": f"new-{user}", "rating": 5} for row in history])
        request = service.http.build_request("GET", f"/topn?user=new-{user}&model={model}")
        started = time.perf_counter()
        service.http.send(request).raise_for_status()
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.median(seconds))
