"""A task as a Dask worker runs it."""

import pickle
import time
from functools import cache

import psutil
from distributed import Worker, get_worker

from app.compute.crew import Means, Report
from app.compute.pool import Pool
from app.compute.resources import free_memory, keep_blas_serial, thread_count
from app.settings import read_settings

PROGRESS_TOPIC = "penchant-progress"
_REPORT_SECONDS = 0.25


class AbandonedError(Exception):
    """Nobody waits for the task any more: its job has ended, or its client has died."""


def pack(value: object) -> bytes:
    """Dask carries only bytes. So it knows their size, and each task unpacks a copy of its own."""
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def perform(function: bytes, *arguments: bytes) -> bytes:
    """The task's crew is this machine alone. It waits for no other task, so none can deadlock."""
    worker, unpacked = get_worker(), [pickle.loads(argument) for argument in arguments]
    slots = worker.state.nthreads
    means = Means(_pool(slots), _reporter(worker), _free_memory(worker) / slots)
    return pack(pickle.loads(function)(*unpacked, means))


@cache
def _pool(slots: int) -> Pool:
    keep_blas_serial()
    return Pool(thread_count(read_settings().threads, slots))


def _free_memory(worker: Worker) -> float:
    """Within the share of the worker's own limit, if it has one, at which Dask would pause it."""
    manager = worker.memory_manager
    limit = (manager.memory_limit or float("inf")) * (manager.memory_pause_fraction or 1)
    return max(min(free_memory(), limit - psutil.Process().memory_info().rss), 0)


def _reporter(worker: Worker) -> Report:
    task, due = worker.state.tasks[worker.get_current_task()], 0.0

    def report(done: float) -> None:
        nonlocal due
        if task.state == "cancelled":
            raise AbandonedError
        if (now := time.monotonic()) >= due:
            due = now + _REPORT_SECONDS
            worker.log_event(PROGRESS_TOPIC, (task.key, float(done)))

    return report
