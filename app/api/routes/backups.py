"""/backup and /restore"""

import asyncio
import sys
from functools import partial
from typing import Annotated

from fastapi import Query, Request, Response

from app import answers
from app.api.receiving import FILE_BODY, receive_file
from app.api.route import Routes, TheService
from app.api.streaming import Download, DownloadQuery, watching_client
from app.db.adopting import require_empty
from app.errors import UnavailableError
from app.files.scratch import scratch_folder
from app.serving.backups.making import make_backup
from app.serving.backups.restoring import restore_backup

routes = Routes("Files")

_ZIP = "application/zip"


@routes.add(
    "GET /backup",
    "admin",
    curl_options=" --fail -o penchant-backup.zip",
    response_class=Response,
    responses={200: {"content": {_ZIP: {}}}},
)
async def backup(service: TheService, query: Annotated[DownloadQuery, Query()]) -> Response:
    """The whole service at one revision: data, models, versions and keys."""
    return Download(partial(make_backup, service, query.wait), _ZIP, "penchant-backup.zip")


@routes.add(
    "POST /restore",
    "admin",
    curl_options=" -T penchant-backup.zip",
    openapi_extra={"requestBody": FILE_BODY},
)
async def restore(service: TheService, request: Request) -> answers.Restored:
    """Load a backup into a service that has never held data. It is stored whole or not at all."""

    def refuse_before_the_upload() -> None:
        with service.database.read() as reader:
            require_empty(reader)

    await asyncio.to_thread(refuse_before_the_upload)
    try:
        with scratch_folder(service.settings.upload_dir) as scratch:
            file = scratch / "backup.zip"
            # A service can grow to any size, so only the disk limits its backup.
            await receive_file(request, file, sys.maxsize)
            async with watching_client(request.receive) as check:
                return await asyncio.to_thread(restore_backup, service, file, scratch, check)
    except OSError as error:
        raise UnavailableError(f"The backup could not be unpacked: {error.strerror}") from error
