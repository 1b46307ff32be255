"""/import"""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from app.api.fields import Waiting
from app.api.parsing import limited
from app.api.route import Routes, TheService
from app.api.waiting import STARTS_JOB, job_response, start_job, wait_for_job, wait_until
from app.db import jobs, models
from app.errors import InvalidInputError, UnavailableError
from app.files.options import ImportOptions
from app.limits import UPLOAD_BYTES
from app.serving.service import Service
from app.serving.uploads import Upload
from app.snapshots.store import make_durable

routes = Routes("Files")

_FILE = {"type": "string", "format": "binary"}
_FILE_BODY = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}}},
    },
}
_CHUNK_BYTES = 2**20


class ImportQuery(ImportOptions, Waiting):
    dry_run: bool = Field(False, description="Check and report, but store nothing.")


@routes.add(
    "POST /import",
    "write",
    example="/import?wait=60",
    curl_options=" --data-binary @ratings.csv",
    openapi_extra={"requestBody": _FILE_BODY},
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
        await _save(_file_chunks(request), upload.file)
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


async def _file_chunks(request: Request) -> AsyncIterator[bytes]:
    body = limited(request, UPLOAD_BYTES)
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        async for chunk in body:
            yield chunk
        return
    try:
        form = await MultiPartParser(request.headers, body, max_files=1).parse()
    except MultiPartException as error:
        raise InvalidInputError(f"The form cannot be read: {error.message}") from None
    try:
        parts = [part for _, part in form.multi_items()]
        if len(parts) != 1 or not isinstance(file := parts[0], UploadFile):
            raise InvalidInputError("Put one file in the form, and any options in the query")
        while chunk := await file.read(_CHUNK_BYTES):
            yield chunk
    finally:
        await form.close()


async def _save(chunks: AsyncIterator[bytes], path: Path) -> None:
    try:
        with path.open("wb") as file:
            async for chunk in chunks:
                file.write(chunk)
            if file.tell() == 0:
                raise InvalidInputError("The body is empty. Send a file: --data-binary @FILE")
        await asyncio.to_thread(make_durable, path, path.parent)
    except OSError as error:
        raise UnavailableError(f"The upload could not be saved: {error.strerror}") from error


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
