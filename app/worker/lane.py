"""A lane takes jobs of some kinds, one after another, and sees each to an end."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Literal

import structlog

from app.answers import JobKind
from app.db import jobs, leases
from app.db.jobs import Job
from app.db.leases import LeaseLostError
from app.errors import DiskFullError, PenchantError, UnavailableError, full_disk_named
from app.files.uploads import Upload
from app.worker.running import CancelledError, RunningJob, ShuttingDownError
from app.worker.workshop import Workshop

log = structlog.get_logger()

MOST_CRASHES = 3
# Giving up would leave half a file stored.
MOST_CRASHES_WHILE_STORING = 20
_RETRY_SECONDS = 0.5
_FORESEEN = (CancelledError, ShuttingDownError, PenchantError, MemoryError, OSError)

Handler = Callable[[Workshop, RunningJob], None]


class Lane:
    def __init__(
        self, shop: Workshop, handlers: Mapping[JobKind, Handler], stopping: threading.Event
    ) -> None:
        self._shop, self._handlers, self._stopping = shop, handlers, stopping

    def run_next(self) -> bool:
        """Run one job, and return whether there was one."""
        database = self._shop.database
        with database.read() as reader:
            if leases.next_job(reader, self._handlers) is None:
                return False
        with database.write() as writer:
            job = leases.claim(writer, self._handlers)
        if job is None:
            return False
        running = RunningJob(job, database, self._stopping)
        log.info("Job started", job=job.id, kind=job.kind, model=job.model)
        with suppress(LeaseLostError), running.heartbeat():
            self._see_through(running)
        with database.read() as reader:
            job = jobs.get(reader, job.id)
        if job.kind == "import" and job.ended:
            Upload(self._shop.settings.upload_dir, job.payload["upload"]).discard()
        log.info(f"Job {job.status}", job=job.id, kind=job.kind, model=job.model)
        return True

    def _see_through(self, running: RunningJob) -> None:
        try:
            with full_disk_named():
                self._run(running)
        except LeaseLostError:
            raise
        except Exception as error:
            if not isinstance(error, _FORESEEN):
                log.exception("Job crashed", job=running.job.id)
            self._record_when_possible(running, error)

    def _run(self, running: RunningJob) -> None:
        job = running.job
        if job.cancelling:
            raise CancelledError
        if job.crashes >= (MOST_CRASHES_WHILE_STORING if job.resume_from else MOST_CRASHES):
            raise PenchantError(
                job.error
                or f"The worker died {job.crashes} times on this job; it may be short of memory"
            )
        self._handlers[job.kind](self._shop, running)

    def _record_when_possible(self, running: RunningJob, error: Exception) -> None:
        """What stopped the job may stop this write too. Unrecorded, it would pass for a crash."""
        while True:
            try:
                return self._record(running, error)
            except UnavailableError:
                if self._stopping.wait(_RETRY_SECONDS):
                    raise

    def _record(self, running: RunningJob, error: Exception) -> None:
        if isinstance(error, CancelledError):
            self._give_up(running, "cancelled")
        elif isinstance(error, ShuttingDownError):
            with running.write(cancellable=False, status="queued"):
                pass
        elif self._deserves_another_try(running.job, error):
            self._try_again_later(running, _cause(error))
        else:
            self._give_up(running, "failed", _cause(error))

    def _deserves_another_try(self, job: Job, error: Exception) -> bool:
        if isinstance(error, DiskFullError | MemoryError | OSError):
            return self._is_storing(job) and not isinstance(error, FileNotFoundError)
        return isinstance(error, UnavailableError)

    def _is_storing(self, job: Job) -> bool:
        with self._shop.database.read() as reader:
            return jobs.get(reader, job.id).resume_from is not None

    def _try_again_later(self, running: RunningJob, cause: str) -> None:
        """The job is taken up once its lease has run out; one that is storing, however often."""
        forgiven = {"crashes": 0} if self._is_storing(running.job) else {}
        with running.write(cancellable=False, error=cause, **forgiven):
            pass

    def _give_up(
        self, running: RunningJob, status: Literal["failed", "cancelled"], error: str | None = None
    ) -> None:
        if self._is_storing(running.job):
            error = f"{error}. Some rows are stored; import the file again for the rest"
        with running.write(cancellable=False) as writer:
            jobs.give_up(writer, running.job, status, error, running.revision)


def _cause(error: Exception) -> str:
    match error:
        case PenchantError():
            return str(error)
        case MemoryError():
            return "The worker ran out of memory"
        case OSError():
            return f"A file could not be used: {error.strerror or error}"
    return f"An internal {type(error).__name__}; see the log"
