"""The time to a first answer, and the time and memory of the default models on a file."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.memory import heap_megabytes, peak_megabytes
from benchmarks.service import running
from benchmarks.synthetic import Shape, generate


def first_prediction(file: Path) -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as cache:
        for state in ("cold", "warm"):
            started = time.perf_counter()
            with running(NUMBA_CACHE_DIR=cache, PENCHANT_AUTO_TRAIN="true") as service:
                ready = time.perf_counter() - started
                with file.open("rb") as content:
                    service.import_file(content, wait=600)
                service.predict(1, 50)
                answered = time.perf_counter() - started
            yield {"kernel cache": state, "ready s": ready, "first prediction s": answered}


def default_models(file: Path, retrain: bool) -> Iterator[dict[str, Any]]:
    with running() as service:
        with file.open("rb") as content:
            service.result(service.import_file(content))
        for name in ("ratings", "ranking"):
            for occasion in ("first", "routine")[: 1 + retrain]:
                service.add_ratings([{"user": occasion, "item": name, "rating": 5}])
                peak_megabytes(service.worker)
                started = time.perf_counter()
                service.result(service.train(name))
                seconds = time.perf_counter() - started
                service.topn(1, model=name)
                yield {
                    "model": name,
                    "training": occasion,
                    "job s": round(seconds, 1),
                    "worker peak MB": peak_megabytes(service.worker),
                    "API MB": service.process.memory_info().rss // 2**20,
                }


def retraining(file: Path, names: Sequence[str], keep: str) -> Iterator[dict[str, Any]]:
    """A first training, and another after 1% more rows. Neither is validated."""
    with running(**{"PENCHANT_DATA_DIR": keep} if keep else {}) as service:
        if not next(service.ratings(), None):
            with file.open("rb") as content:
                service.result(service.import_file(content))
        for seed, name in enumerate(names):
            for occasion in ("first", "after 1% more"):
                peak_megabytes(service.worker)
                with heap_megabytes(service.worker) as heaps:
                    trained = service.fit(name)
                yield {
                    "algorithm": name,
                    "training": occasion,
                    "rows": trained["rows"],
                    "fit s": trained["fit_seconds"],
                    "job s": trained["seconds"],
                    "worker peak MB": peak_megabytes(service.worker),
                    "without mapped files": max(heaps),
                }
                if occasion == "first":
                    shape = Shape(trained["users"], trained["items"], trained["rows"] // 100)
                    service.load(generate(shape, 100 + seed))
