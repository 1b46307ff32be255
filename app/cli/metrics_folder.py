"""The folder in which several API processes pool their metrics."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "penchant-serve-"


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
