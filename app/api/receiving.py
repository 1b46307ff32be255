"""A file that is sent as the body, or as a form upload."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from app.api.parsing import limited
from app.errors import InvalidInputError, UnavailableError
from app.snapshots.store import make_durable

_FILE = {"type": "string", "format": "binary"}
FILE_BODY = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}}},
    },
}
_CHUNK_BYTES = 2**20
# Fields are held in memory. A few are read, so that the refusal can say where options go.
_FORM_FIELDS = 20


async def receive_file(request: Request, path: Path, most_bytes: int) -> None:
    try:
        chunks = _file_chunks(request, most_bytes)
        # A form is spooled first. An empty file that waited for it could be swept away.
        first = await anext(chunks, b"")
        with path.open("wb") as file:
            file.write(first)
            async for chunk in chunks:
                file.write(chunk)
        await asyncio.to_thread(make_durable, path, path.parent)
    except OSError as error:
        raise UnavailableError(f"The upload could not be saved: {error.strerror}") from error


async def _file_chunks(request: Request, most_bytes: int) -> AsyncIterator[bytes]:
    body = limited(request, most_bytes)
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        async for chunk in body:
            yield chunk
        return
    try:
        form = await MultiPartParser(
            request.headers, body, max_files=1, max_fields=_FORM_FIELDS
        ).parse()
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
