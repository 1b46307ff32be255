"""Jobs as answers, and waiting for them."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from starlette.responses import Response

from app import answers
from app.api.route import json_response
from app.data.timestamps import iso_time, optional_iso_time
from app.db import jobs
from app.db.jobs import Job
from app.db.transaction import Writer
from app.serving.service import Service

# How a route that starts a job is declared.
STARTS_JOB: dict[str, Any] = {
    "returns": answers.Job,
    "status_code": 202,
    "responses": {200: {"model": answers.Job, "description": "The job ended within `wait`."}},
}

_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.1


def describe_job(job: Job) -> answers.Job:
    return {
        "id": job.id,
        "kind": job.kind,
        "model": job.model,
        "status": job.status,
        "progress": job.progress,
        "result": job.result,
        "error": job.error,
        "created_at": iso_time(job.created_at),
        "started_at": optional_iso_time(job.started_at),
        "finished_at": optional_iso_time(job.finished_at),
    }


def reflect_results(service: Service, reported: list[Job]) -> None:
    """A process that reports a job as succeeded must answer from what the job made."""
    kinds = {job.kind for job in reported if job.status == "succeeded"}
    if "import" in kinds:
        service.mirror.catch_up()
    if "train" in kinds:
        service.models.refresh()


async def wait_until(done: Callable[[], bool], deadline: float) -> None:
    pause = _FIRST_PAUSE
    while not await asyncio.to_thread(done) and (left := deadline - time.monotonic()) > 0:
        await asyncio.sleep(min(pause, left))
        pause = min(1.2 * pause, _LONGEST_PAUSE)


async def wait_for_job(service: Service, job_id: int, seconds: float) -> Job:
    seen: list[Job] = []

    def has_ended() -> bool:
        with service.database.read() as reader:
            seen[:] = [jobs.get(reader, job_id)]
        reflect_results(service, seen)
        return seen[0].ended

    await wait_until(has_ended, time.monotonic() + seconds)
    return seen[0]


async def start_job(service: Service, enqueue: Callable[[Writer], Job], wait: float) -> Job:
    def commit() -> Job:
        with service.database.write() as writer:
            return enqueue(writer)

    job = await asyncio.to_thread(commit)
    return await wait_for_job(service, job.id, wait) if wait else job


def job_response(job: Job) -> Response:
    return json_response(describe_job(job), 200 if job.ended else 202, location=f"/jobs/{job.id}")
