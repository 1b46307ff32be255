"""/jobs"""

from typing import Annotated

from fastapi import Path, Query, Request, Response
from starlette.responses import FileResponse

from app import answers
from app.api.fields import ModelName, Waiting
from app.api.paging import Paged
from app.api.route import Routes, TheService
from app.api.waiting import describe_job, reflect_results, wait_for_job
from app.db import jobs
from app.errors import NotFoundError
from app.files.uploads import Upload

routes = Routes("Jobs")

JobId = Annotated[int, Path(ge=0, lt=2**31)]


class JobPage(Paged):
    kind: answers.JobKind | None = None
    status: answers.JobStatus | None = None
    model: ModelName | None = None


@routes.add("GET /jobs", "read", example="/jobs?limit=5", returns=list[answers.Job])
def list_jobs(
    service: TheService, request: Request, query: Annotated[JobPage, Query()]
) -> Response:
    """The jobs of the last week, newest first."""
    equal = query.model_dump(exclude=set(Paged.model_fields), exclude_none=True)

    def fetch(limit: int, offset: int) -> list[answers.Job]:
        with service.database.read() as reader:
            found = jobs.list_jobs(reader, limit, offset, **equal)
        reflect_results(service, found)
        return list(map(describe_job, found))

    return query.respond(request, fetch)


@routes.add("GET /jobs/{job_id}", "read", example="/jobs/1?wait=10")
async def get_job(
    service: TheService, job_id: JobId, query: Annotated[Waiting, Query()]
) -> answers.Job:
    """One job, with its progress and, once it has ended, its result or error."""
    return describe_job(await wait_for_job(service, job_id, query.wait))


@routes.add("POST /jobs/{job_id}/cancel", "admin", example="/jobs/1/cancel")
def cancel_job(service: TheService, job_id: JobId) -> answers.Job:
    """Cancel a job. A running one stops at its next step; one that has ended stays as it is."""
    with service.database.write() as writer:
        jobs.cancel(writer, jobs.get(writer, job_id))
        job = jobs.get(writer, job_id)
    if job.kind == "import" and job.ended:
        Upload(service.settings.upload_dir, job.payload["upload"]).discard()
    reflect_results(service, [job])
    return describe_job(job)


@routes.add(
    "GET /jobs/{job_id}/rejects",
    "write",
    example="/jobs/1/rejects",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}}}},
)
def get_rejects(service: TheService, job_id: JobId) -> Response:
    """Every row that an import rejected, as CSV, with its line and cause."""
    with service.database.read() as reader:
        job = jobs.get(reader, job_id)
    if job.kind == "import" and job.ended:
        path = Upload(service.settings.upload_dir, job.payload["upload"]).rejects
        if path.exists():
            return FileResponse(path, media_type="text/csv", filename=f"rejects-{job.id}.csv")
    raise NotFoundError(f"Job {job.id} has no rejected rows")
