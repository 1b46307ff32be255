"""What `serve` needs when it runs several API processes."""

import fcntl
import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from uvicorn.importer import import_from_string

_PREFIX = "penchant-serve-"


def child_app() -> Any:
    """The app, as each of the processes loads it."""
    threading.Thread(target=_drain_when_orphaned, daemon=True).start()
    return import_from_string("app.main:app")


def _drain_when_orphaned() -> None:
    """Or this process would keep the port from the next `serve`."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


def remove_abandoned_metrics() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), _locked(folder):
            shutil.rmtree(folder)


@contextmanager
def metrics_folder() -> Iterator[Path]:
    """Locked while in use, so that the next `serve` can tell what a killed one has left."""
    # It takes its name only once it is locked.
    draft = Path(tempfile.mkdtemp())
    with _locked(draft):
        folder = draft.rename(draft.with_name(_PREFIX + draft.name))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
