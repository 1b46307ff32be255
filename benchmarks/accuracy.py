"""Accuracy with default parameters, measured through the service on rows that it never stored."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from app.models.registry import ALGORITHM_NAMES, STAND_INS, algorithm
from benchmarks.datasets import USER, VALUE, Folders, Table, as_json
from benchmarks.memory import peak_megabytes
from benchmarks.service import Service, running

RATING_SPLITS = [
    ("ml-100k", "u1"),
    *[
        (name, method)
        for name in ("ml-100k", "ml-latest-small", "movietweetings")
        for method in ("random", "last")
    ],
]
RANKING_SPLITS = [
    ("lastfm", "random"),
    ("ml-latest-small", "last"),
    ("movietweetings", "last"),
    ("ml-1m", "random"),
    ("ml-1m", "last"),
    ("ml-1m", "latest"),
]


def algorithms_for(task: str) -> list[str]:
    return [name for name in ALGORITHM_NAMES if algorithm(name).task == task]


def measure(
    folders: Folders, task: str, splits: Sequence[tuple[str, str]], names: Sequence[str]
) -> Iterator[dict[str, Any]]:
    as_events = task == "ranking"
    for dataset, method in splits:
        training, test = folders.split(dataset, method, as_events=as_events)
        if as_events:
            test = test[np.isin(test[:, USER], training[:, USER])]
        with running() as service:
            service.load(training, as_events=as_events)
            for name in names:
                peak_megabytes(service.worker)
                # The default models are measured as they run, with validation.
                trained = service.fit(name, validate=name in STAND_INS)
                yield {
                    "data": dataset,
                    "split": method,
                    "algorithm": name,
                    **score(service, name, test),
                    "fit s": round(trained["fit_seconds"], 2),
                    "job s": round(trained["seconds"], 1),
                    "peak MB": peak_megabytes(service.worker),
                    "snapshot MB": round(trained["snapshot_bytes"] / 1e6, 1),
                }


def score(service: Service, model: str, test: Table) -> dict[str, float]:
    """The main metric comes first."""
    if algorithm(model).task == "ranking":
        return {"ndcg": service.evaluate(as_json(test, None), model=model)["metrics"]["ndcg"]}
    predictions = service.predict_many(as_json(test, None), model=model)["predictions"]
    errors = np.array([prediction["rating"] for prediction in predictions]) - test[:, VALUE]
    inside = [
        interval[0] <= rating <= interval[1]
        for prediction, rating in zip(predictions, test[:, VALUE], strict=True)
        if (interval := prediction.get("interval"))
    ]
    coverage = {"in interval": float(np.mean(inside))} if inside else {}
    return {"rmse": float(np.sqrt(np.mean(errors**2))), **coverage}
