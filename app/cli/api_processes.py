"""One of the several API processes that `serve` can run."""

import multiprocessing
import signal
import threading
from typing import Any

from uvicorn.importer import import_from_string


def child_app() -> Any:
    """The app, as each of the processes loads it."""
    threading.Thread(target=_drain_when_orphaned, daemon=True).start()
    return import_from_string("app.main:app")


def _drain_when_orphaned() -> None:
    """Or this process would keep the port from the next `serve`."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)
