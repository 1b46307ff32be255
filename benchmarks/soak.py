"""Whether anything grows under steady traffic over data that does not."""

import io
import random
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.service import Service, running

_USERS, _ITEMS, _ITEMS_EACH = 1_000, 500, 20
_CALLS_PER_SECOND = 30
_SAMPLE_SECONDS, _TRAIN_SECONDS, _IMPORT_SECONDS = 1, 5, 15
_MODELS = {"ratings": "bias_svd", "ranking": "implicit_als"}
# Caches and the kept versions fill in the first part. Early is the second, and late the last.
_PARTS = 5


class _Traffic:
    def __init__(self, service: Service) -> None:
        self._service, self._random = service, random.Random(0)

    def call(self) -> None:
        service, user = self._service, self._random.randrange(_USERS)
        item = _item(user, self._random.randrange(_ITEMS_EACH))
        row = {"user": user, "item": item, "rating": self._random.randint(1, 5)}
        calls: dict[Callable[[], object], int] = {
            lambda: service.predict(user, item): 30,
            lambda: service.topn(user): 30,
            lambda: service.similar(item): 10,
            lambda: service.add_ratings([row]): 25,
            lambda: service.delete_ratings(user, item): 5,
        }
        self._random.choices(list(calls), list(calls.values()))[0]()

    def train(self) -> None:
        for name in _MODELS:
            self._service.train(name)

    def import_all(self) -> Any:
        """Rates every pair anew, which brings back the deleted ones."""
        lines = (
            f"{user},{_item(user, slot)},{self._random.randint(1, 5)}\n"
            for user in range(_USERS)
            for slot in range(_ITEMS_EACH)
        )
        text = "user,item,rating\n" + "".join(lines)
        return self._service.import_file(io.BytesIO(text.encode()), kind="ratings")


def _item(user: int, slot: int) -> int:
    return (user + slot * slot) % _ITEMS


def measure(minutes: float, database_url: str) -> Iterator[dict[str, Any]]:
    with running(PENCHANT_DATABASE_URL=database_url, PENCHANT_LOG_LEVEL="warning") as service:
        traffic = _Traffic(service)
        service.result(traffic.import_all())
        for name, algorithm in _MODELS.items():
            service.put_model(name, algorithm, validate=False)
            service.result(service.train(name))
        samples, calls = _soak(service, traffic, minutes * 60)
        outcomes = Counter(f"{job['kind']} jobs {job['status']}" for job in service.pages("/jobs"))
    part = max(len(samples) // _PARTS, 1)
    for name in samples[0]:
        values = [sample[name] for sample in samples]
        yield {
            "Measure": name,
            "Early": round(statistics.median(values[part : 2 * part] or values), 1),
            "Late": round(statistics.median(values[-part:]), 1),
            "Most": round(max(values), 1),
        }
    for name, total in {"calls": calls, **outcomes}.items():
        yield {"Measure": name.capitalize(), "Total": total}


def _soak(
    service: Service, traffic: _Traffic, seconds: float
) -> tuple[list[dict[str, float]], int]:
    """Return the samples and the number of calls, each of which must succeed."""
    samples: list[dict[str, float]] = []
    periods: dict[Callable[[], object], int] = {
        traffic.train: _TRAIN_SECONDS,
        traffic.import_all: _IMPORT_SECONDS,
        lambda: samples.append(_sample(service)): _SAMPLE_SECONDS,
    }
    due, calls, started = dict.fromkeys(periods, 0.0), 0, time.monotonic()
    while (now := time.monotonic() - started) < seconds:
        time.sleep(max(calls / _CALLS_PER_SECOND - now, 0))
        traffic.call()
        calls += 1
        for action, period in periods.items():
            if now >= due[action]:
                action()
                due[action] = now + period
    return samples, calls


def _sample(service: Service) -> dict[str, float]:
    sample: dict[str, float] = {}
    for name, process in {"API": service.process, "Worker": service.worker}.items():
        sample[f"{name} memory, MB"] = process.memory_info().rss / 2**20
        sample[f"{name} open files"] = process.num_fds()
        sample[f"{name} threads"] = process.num_threads()
    folder = Path(service.process.environ()["PENCHANT_DATA_DIR"])
    return sample | {"Data folder, MB": _bytes_in(folder) / 2**20}


def _bytes_in(folder: Path) -> int:
    """Files come and go while they are counted."""
    total = 0
    with suppress(FileNotFoundError):
        for path in folder.iterdir():
            with suppress(FileNotFoundError):
                total += _bytes_in(path) if path.is_dir() else path.stat().st_size
    return total
