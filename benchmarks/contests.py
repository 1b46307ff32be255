"""Penchant and a peer, taking turns at the same work on the same rows and threads."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from app.limits import BATCH_USERS
from app.models.registry import algorithm
from benchmarks import wrk
from benchmarks.accuracy import score
from benchmarks.datasets import TIME, USER, Folders, Table, as_json, renumbered
from benchmarks.peers.environment import Ask, contestant
from benchmarks.service import Service, free_port, running

_ROUNDS = 3
_JUDGED_USERS = 6_040
# A peer that takes longer than this is run once.
_PATIENCE_SECONDS = 60


@dataclass
class Arena:
    service: Service
    model: str
    params: dict[str, Any]
    ask: Ask
    training: Table
    test: Table

    def fit(self, **params: Any) -> float:
        return self.service.fit(self.model, **self.params | params)["fit_seconds"]

    def seconds(self, path: str, body: object) -> float:
        """From sending a prepared request to the last byte of its answer."""
        request = self.service.http.build_request("POST", path, json=body)
        started = time.perf_counter()
        self.service.http.send(request).raise_for_status()
        return time.perf_counter() - started


# Each way to compete gives Penchant's turn and the peer's. A turn returns seconds for one unit.
Turns = tuple[Callable[[], float], Callable[[], float]]


def _fit(arena: Arena) -> Turns:
    return arena.fit, partial(arena.ask, "seconds", "fit")


def _epoch(epochs: int, arena: Arena) -> Turns:
    """The difference between a long fit and a short one, which cancels the set-up."""

    def slope(fit: Callable[[int], float]) -> float:
        short = fit(2)
        return (fit(epochs) - short) / (epochs - 2)

    ours, theirs = lambda count: arena.fit(epochs=count), partial(arena.ask, "seconds", "fit")
    return partial(slope, ours), partial(slope, theirs)


def _predictions(arena: Arena) -> Turns:
    arena.ask("fit")
    body = {"model": arena.model, "pairs": as_json(arena.test[:, :TIME], None)}
    return partial(arena.seconds, "/predict", body), partial(arena.ask, "seconds", "predict")


def _batch(arena: Arena) -> Turns:
    arena.ask("fit")
    users = np.unique(arena.training[:, USER])[:BATCH_USERS].astype(int).tolist()
    body = {"model": arena.model, "users": users}
    return (
        lambda: arena.seconds("/topn/batch", body) / len(users),
        lambda: arena.ask("seconds", "recommend", users) / len(users),
    )


def _requests(ours: str, theirs: str, arena: Arena) -> Turns:
    port = free_port()
    arena.ask("fit")
    arena.ask("serve", port)

    def turn(url: object, path: str) -> float:
        return 1 / wrk.load(url, path, arena.training).per_second

    return (
        partial(turn, arena.service.http.base_url, f"{ours}&model={arena.model}"),
        partial(turn, f"http://127.0.0.1:{port}", theirs),
    )


@dataclass(frozen=True)
class Contest:
    work: str
    model: str
    peer: str
    turns: Callable[[Arena], Turns]
    data: Sequence[str] = ("ml-1m", "10m")
    goal: float = 2
    params: dict[str, Any] = field(default_factory=dict)
    peer_scores: bool = True


_SMALL, _ALL = ["ml-1m"], ["ml-1m", "10m", "wide"]
_TOPN = partial(_requests, "/topn?user=USER", "/topn?user=USER")
_PREDICT = partial(_requests, "/predict?user=USER&item=ITEM", "/empty")
CONTESTS = {
    "sgd": Contest("epoch", "bias_svd", "Libmf", partial(_epoch, 20), goal=6),
    "bias_svd": Contest("fit", "bias_svd", "Cornac", _fit),
    "als": Contest("fit", "als", "Cmfrec", _fit),
    "implicit_als": Contest("epoch", "implicit_als", "Irspack", partial(_epoch, 10), _ALL),
    "implicit_fit": Contest("fit", "implicit_als", "Irspack", _fit, _SMALL, goal=1),
    "item_knn": Contest("fit", "item_knn", "Lenskit", _fit),
    "implicit_knn": Contest("fit", "implicit_knn", "ImplicitCosine", _fit),
    "predictions": Contest("test pairs", "item_knn", "SurpriseKnn", _predictions, _SMALL, 50),
    "svdpp": Contest("fit", "svdpp", "SurpriseSvdpp", _fit, _SMALL, 100, {"factors": 20}),
    "bayesian": Contest("fit", "bayesian", "Myfm", _fit, _SMALL, 20, {"sweeps": 24}),
    "batch": Contest("list in a batch", "implicit_als", "Implicit", _batch, _ALL),
    "topn": Contest("GET /topn", "implicit_als", "Implicit", _TOPN, ["10m"]),
    "wide_topn": Contest("GET /topn", "implicit_als", "Implicit", _TOPN, ["wide"], goal=4),
    "predict": Contest(
        "GET /predict", "bias_svd", "Implicit", _PREDICT, _SMALL, 0.7, peer_scores=False
    ),
}


def measure(
    folders: Folders, python: Path, names: Sequence[str], only: Sequence[str] | None
) -> Iterator[dict[str, Any]]:
    contests = [CONTESTS[name] for name in names]
    for data in only or dict.fromkeys(data for contest in contests for data in contest.data):
        training, test = renumbered(*folders.split(data, "random"))
        judged = np.intersect1d(test[:, USER], training[:, USER])[:_JUDGED_USERS]
        test = test[np.isin(test[:, USER], judged)]
        for task in ("rating", "ranking"):
            due = [c for c in contests if data in c.data and algorithm(c.model).task == task]
            if due:
                with running() as service:
                    service.load(training, as_events=task == "ranking", values=task == "rating")
                    for contest in due:
                        with contestant(python, contest.peer, training, test) as ask:
                            arena = Arena(
                                service, contest.model, contest.params, ask, training, test
                            )
                            yield {"data": data, **_hold(contest, arena)}


def _hold(contest: Contest, arena: Arena) -> dict[str, Any]:
    arena.fit()  # to load the kernels
    our_turn, their_turn = contest.turns(arena)
    ours, theirs = list[float](), list[float]()
    for _ in range(_ROUNDS):
        ours.append(our_turn())
        if not theirs or theirs[0] < _PATIENCE_SECONDS:
            theirs.append(their_turn())
    found = {
        "work": f"{contest.model}: {contest.work}",
        "peer": contest.peer if contest.peer_scores else "Empty route",
        "ours": median(ours),
        "theirs": median(theirs),
        "goal": contest.goal,
    }
    if contest.peer_scores:
        metric, quality = next(iter(score(arena.service, arena.model, arena.test).items()))
        found["accuracy"] = f"{metric.upper()} {quality:.4f} / {arena.ask(metric):.4f}"
    return found
