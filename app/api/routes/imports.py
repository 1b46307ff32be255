"""/import"""

import time
from functools import partial
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field

from app.api.fields import Waiting
from app.api.receiving import FILE_BODY, receive_file
from app.api.route import Routes, TheService
from app.api.waiting import STARTS_JOB, job_response, start_job, wait_for_job, wait_until
from app.db import jobs, models
from app.files.options import ImportOptions
from app.files.uploads import Upload
from app.limits import UPLOAD_BYTES
from app.serving.service import Service

routes = Routes("Files")


class ImportQuery(ImportOptions, Waiting):
    dry_run: bool = Field(False, description="Check and report, but store nothing.")


@routes.add(
    "POST /import",
    "write",
    example="/import?wait=60",
    curl_options=" --data-binary @ratings.csv",
    openapi_extra={"requestBody": FILE_BODY},
    **STARTS_JOB,
)
async def import_file(
    service: TheService, request: Request, query: Annotated[ImportQuery, Query()]
) -> Response:
    """Import a file, sent as the body or as a form upload. It is checked whole before it is stored.

    On a first import, `wait` also covers the default models' first versions.
    """
    upload = Upload.new(service.settings.upload_dir)
    payload = {
        "upload": upload.name,
        "options": query.model_dump(include=set(ImportOptions.model_fields)),
        "dry_run": query.dry_run,
        "scale": service.settings.scale,
    }
    try:
        await receive_file(request, upload.file, UPLOAD_BYTES)
        job = await start_job(service, lambda writer: jobs.enqueue(writer, "import", payload), 0)
    except BaseException:
        upload.discard()
        raise
    if query.wait:
        deadline = time.monotonic() + query.wait
        job = await wait_for_job(service, job.id, query.wait)
        if job.status == "succeeded" and service.settings.auto_train and not query.dry_run:
            await wait_until(partial(_defaults_can_answer, service), deadline)
    return job_response(job)


def _defaults_can_answer(service: Service) -> bool:
    """Whether each default model has a version, or is not about to get one."""
    with service.database.read() as reader:
        coming = [
            model
            for name in (models.DEFAULT_RATING_MODEL, models.DEFAULT_RANKING_MODEL)
            if (model := models.get(reader, name)).live_version is None
            and model.retrain == "auto"
            and model.is_stale(reader.state)
        ]
    if not coming:
        service.models.refresh()
    return not coming
