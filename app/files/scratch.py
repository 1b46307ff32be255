"""Room on the disk for one request."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from app.compute.repeating import Repeating
from app.errors import full_disk_named
from app.files.uploads import Upload

_TOUCH_SECONDS = 60


@contextmanager
def scratch_folder(upload_dir: Path) -> Iterator[Path]:
    """Kept looking new while in use, since a worker sweeps away what a killed process has left."""
    with full_disk_named(), Upload.new(upload_dir).scratch() as folder:
        finished = threading.Event()
        toucher = Repeating(partial(os.utime, folder), _TOUCH_SECONDS, finished)
        toucher.start()
        try:
            yield folder
        finally:
            finished.set()
            toucher.join()
