"""How workers take jobs and keep them. The attempt number fences out one that lost its lease."""

from collections.abc import Collection
from typing import Any

from app.answers import JobKind
from app.data.timestamps import MICROSECONDS, now_microseconds
from app.db import jobs
from app.db.jobs import Job
from app.db.transaction import Reader, Writer

LEASE_SECONDS = 10


class LeaseLostError(Exception):
    """Another worker has taken the job."""


def next_job(reader: Reader, kinds: Collection[JobKind]) -> Job | None:
    """Imports run one at a time, in order, and so do the jobs of one model."""
    now = now_microseconds()
    waiting = [job for job in jobs.open_jobs(reader) if job.kind in kinds]
    leased = [job for job in waiting if job.status == "running" and (job.leased_until or 0) > now]
    taken = {_subject(job) for job in leased}
    return next((job for job in waiting if _subject(job) not in taken), None)


def _subject(job: Job) -> object:
    return job.kind if job.kind == "import" else ("model", job.model or job.id)


def claim(writer: Writer, kinds: Collection[JobKind]) -> Job | None:
    """Lease the next job. One that is still `running` was left by a worker that died."""
    job = next_job(writer, kinds)
    if job is None:
        return None
    jobs.change(
        writer,
        job,
        status="running",
        attempt=job.attempt + 1,
        crashes=job.crashes + (job.status == "running"),
        started_at=job.started_at or now_microseconds(),
        leased_until=_expiry(),
    )
    return jobs.get(writer, job.id)


def renew(writer: Writer, job: Job, **values: Any) -> Job:
    """Extend the lease, and return the job as it was found."""
    found = jobs.get(writer, job.id)
    if found.attempt != job.attempt or found.status != "running":
        raise LeaseLostError
    jobs.change(writer, job, leased_until=_expiry(), **values)
    return found


def import_is_storing(reader: Reader) -> bool:
    return any(job.resume_from is not None for job in jobs.open_jobs(reader))


def _expiry() -> int:
    return now_microseconds() + LEASE_SECONDS * MICROSECONDS
