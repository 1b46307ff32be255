"""Room on the disk for one request."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from app.compute.repeating import Repeating
from app.files.uploads import Upload

_TOUCH_SECONDS = 60


@contextmanager
def scratch_folder(upload_dir: Path) -> Iterator[Path]:
    """Kept looking new while in use, since a worker sweeps away what a killed process has left."""
    folder, finished = Upload.new(upload_dir).new_scratch(), threading.Event()
    toucher = Repeating(partial(os.utime, folder), _TOUCH_SECONDS, finished)
    toucher.start()
    try:
        yield folder
    finally:
        finished.set()
        toucher.join()
        shutil.rmtree(folder, ignore_errors=True)
