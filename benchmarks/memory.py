"""How much memory a process takes. Linux only."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from app.compute.repeating import Repeating

_SAMPLE_SECONDS = 0.02


def peak_megabytes(process: psutil.Process) -> int:
    """The most that it has had resident since the last call."""
    peak = _megabytes(process, "VmHWM")
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    return peak


@contextmanager
def heap_megabytes(process: psutil.Process) -> Iterator[list[int]]:
    """Samples of what it holds besides mapped files, which the system can drop when it is short."""
    samples, done = [_megabytes(process, "RssAnon")], threading.Event()
    Repeating(lambda: samples.append(_megabytes(process, "RssAnon")), _SAMPLE_SECONDS, done).start()
    try:
        yield samples
    finally:
        done.set()


def _megabytes(process: psutil.Process, field: str) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) // 1024
