"""The job queue, as those who ask for work see it. `db.leases` is the workers' side."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

from sqlalchemy import ColumnElement, delete, func, insert, or_, select, update

from app.answers import JobKind, JobStatus
from app.data.timestamps import now_microseconds
from app.db import models
from app.db.tables import jobs
from app.db.transaction import Reader, Writer
from app.errors import ConflictError, NotFoundError, TooManyJobsError
from app.limits import QUEUED_JOBS

OPEN: tuple[JobStatus, ...] = ("queued", "running")
_IN_ORDER = select(jobs).order_by(jobs.c.priority, jobs.c.id)
_OPEN_JOBS = _IN_ORDER.where(or_(*(jobs.c.status == status for status in OPEN)))


class Priority(IntEnum):
    STAND_IN = 0
    REQUESTED = 1
    AUTOMATIC = 2


@dataclass(frozen=True)
class Job:
    id: int
    kind: JobKind
    model: str | None
    priority: int
    status: JobStatus
    payload: dict[str, Any]
    progress: float
    result: dict[str, Any] | None
    error: str | None
    resume_from: dict[str, int] | None  # set once an import has begun to store rows
    attempt: int
    crashes: int
    cancelling: bool
    leased_until: int | None
    created_at: int
    started_at: int | None
    finished_at: int | None

    @property
    def ended(self) -> bool:
        return self.status not in OPEN


def get(reader: Reader, job_id: int) -> Job:
    if found := _where(reader, jobs.c.id == job_id):
        return found[0]
    raise NotFoundError(f"There is no job {job_id}. GET /jobs lists them")


def list_jobs(reader: Reader, limit: int | None = None, offset: int = 0, **equal: str) -> list[Job]:
    """Newest first."""
    query = select(jobs).filter_by(**equal).order_by(jobs.c.id.desc())
    return list(reader.rows(Job, query.limit(limit).offset(offset)))


def open_jobs(reader: Reader) -> list[Job]:
    """In the order in which they are due."""
    return list(reader.rows(Job, _OPEN_JOBS))


def count_by_outcome(reader: Reader) -> Sequence[tuple[str, str, int]]:
    query = select(jobs.c.kind, jobs.c.status, func.count()).group_by(jobs.c.kind, jobs.c.status)
    return reader.connection.execute(query).all()


def enqueue(
    writer: Writer,
    kind: JobKind,
    payload: dict[str, Any],
    model: str | None = None,
    priority: Priority = Priority.REQUESTED,
) -> Job:
    queued = select(func.count()).where(jobs.c.status == "queued")
    if writer.connection.execute(queued).scalar_one() >= QUEUED_JOBS:
        raise TooManyJobsError(f"{QUEUED_JOBS:,} jobs are already queued. Try again later")
    job_id = writer.take("job")
    row = {"id": job_id, "kind": kind, "model": model, "priority": int(priority)}
    row |= {"status": "queued", "cancelling": False, "created_at": now_microseconds()}
    writer.connection.execute(insert(jobs), {**row, "payload": payload})
    return get(writer, job_id)


def enqueue_training(writer: Writer, model: str, priority: Priority) -> Job:
    """A training that is still queued will read the same data, so it serves this request too."""
    same = (jobs.c.kind == "train") & (jobs.c.model == model) & (jobs.c.status == "queued")
    for job in _where(writer, same & (jobs.c.priority != int(Priority.STAND_IN))):
        change(writer, job, priority=min(job.priority, max(priority, Priority.REQUESTED).value))
        return job
    return enqueue(writer, "train", {}, model, priority)


def cancel(writer: Writer, job: Job) -> None:
    if job.ended:
        return
    if job.resume_from is not None:
        raise ConflictError("This import is already storing its rows, and runs to its end")
    if job.status == "queued":
        give_up(writer, job, "cancelled")
    else:
        change(writer, job, cancelling=True)


def succeed(writer: Writer, job: Job, result: dict[str, Any]) -> None:
    ending = {"progress": 1, "result": result, "error": None, "finished_at": now_microseconds()}
    change(writer, job, status="succeeded", **ending)


def give_up(
    writer: Writer,
    job: Job,
    status: Literal["failed", "cancelled"],
    error: str | None = None,
    revision: int | None = None,
) -> None:
    """A training is not started again by itself until something changes after `revision`."""
    change(writer, job, status=status, error=error, finished_at=now_microseconds())
    if job.kind == "train" and job.model and (model := models.find(writer, job.model)):
        models.record_attempt(writer, model, revision or writer.state.revision, status, error)


def change(writer: Writer, job: Job, **values: Any) -> None:
    writer.connection.execute(update(jobs).where(jobs.c.id == job.id), values)


def forget_ended_before(writer: Writer, instant: int) -> None:
    writer.connection.execute(delete(jobs).where(jobs.c.finished_at < instant))


def _where(reader: Reader, condition: ColumnElement[bool]) -> list[Job]:
    return list(reader.rows(Job, _IN_ORDER.where(condition)))
