"""A job while this worker holds it: its lease, its progress and its end."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from app.db import leases
from app.db.database import Database
from app.db.jobs import Job
from app.db.leases import LeaseLostError
from app.db.transaction import Writer
from app.errors import UnavailableError

_HEARTBEAT_SECONDS = 0.5


class CancelledError(Exception):
    """Someone asked for the job to be cancelled."""


class ShuttingDownError(Exception):
    """The worker is stopping, and the job goes back to the queue."""


class RunningJob:
    def __init__(self, job: Job, database: Database, stopping: threading.Event) -> None:
        self.job = job
        self.revision: int | None = None  # of the data that it has read
        self.resources = ExitStack()  # closed when the work ends, however it does
        self._database, self._stopping = database, stopping
        self._progress = job.progress if job.resume_from else 0.0
        self._interruption: type[Exception] | None = None

    def report(self, done: float) -> None:
        """Note the share that is done, and raise if the work should not go on."""
        self._progress = max(self._progress, min(float(done), 1))
        if self._interruption:
            raise self._interruption
        if self._stopping.is_set():
            raise ShuttingDownError

    @contextmanager
    def write(self, *, cancellable: bool = True, **changes: Any) -> Iterator[Writer]:
        """A transaction that commits only if the job is still this worker's."""
        with self._database.write() as writer:
            found = leases.renew(writer, self.job, progress=self._progress, **changes)
            if cancellable and found.cancelling:
                raise CancelledError
            yield writer

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        finished = threading.Event()

        def beat() -> None:
            while not finished.wait(_HEARTBEAT_SECONDS):
                try:
                    with suppress(UnavailableError), self._database.write() as writer:
                        if leases.renew(writer, self.job, progress=self._progress).cancelling:
                            self._interruption = CancelledError
                except LeaseLostError:
                    self._interruption = LeaseLostError
                    return

        thread = threading.Thread(target=beat, daemon=True)
        thread.start()
        try:
            with self.resources:
                yield
        finally:
            finished.set()
            thread.join()
