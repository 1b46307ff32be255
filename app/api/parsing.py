"""From a request's query and body to checked values."""

import asyncio
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, get_origin
from urllib.parse import parse_qsl

from pydantic import BaseModel, ByteSize, TypeAdapter, ValidationError
from pydantic_core import from_json
from starlette.requests import Request

from app.api.json_bounds import refuse_many_values, refuse_wide_objects
from app.errors import InvalidInputError, TooLargeError, describe_faults
from app.limits import BODY_BYTES, BODY_DEPTH, FIELD_NAME_LENGTH

# Anything larger is checked off the event loop.
_INLINE_BYTES = 2**14
# Larger ones take turns. Parsing holds the GIL, so together they would only take more memory.
_LARGE_BYTES = 2**20
_large_bodies = ThreadPoolExecutor(1)


class QueryReader:
    def __init__(self, model: type[BaseModel]) -> None:
        self._model = model
        fields = model.model_fields
        self._lists = {name for name in fields if get_origin(fields[name].annotation) is list}

    def read(self, query: bytes) -> BaseModel:
        given: dict[str, Any] = {}
        for name, value in parse_qsl(query.decode(errors="replace"), keep_blank_values=True):
            if name in self._lists:
                given.setdefault(name, []).append(value)
            elif name in given:
                raise InvalidInputError(f"{name}: Give it only once")
            else:
                given[name] = value
        try:
            return self._model.model_validate(given)
        except ValidationError as error:
            takes = ", ".join(self._model.model_fields) or "no query"
            raise InvalidInputError(
                f"{describe_faults(error.errors())} (this call takes {takes})"
            ) from None


async def read_body(request: Request, shape: TypeAdapter[Any]) -> Any:
    """The body is JSON whatever its content type says, as `curl -d` says that it is a form."""
    body = b"".join([chunk async for chunk in limited(request, BODY_BYTES)])
    if len(body) <= _INLINE_BYTES:
        return _parse(body, shape)
    threads = _large_bodies if len(body) > _LARGE_BYTES else None
    return await asyncio.get_running_loop().run_in_executor(threads, _parse, body, shape)


async def limited(request: Request, most_bytes: int) -> AsyncGenerator[bytes]:
    def refuse_past_limit(size: int) -> None:
        if size > most_bytes:
            most = ByteSize(most_bytes).human_readable(separator=" ").replace(".0", "")
            raise TooLargeError(f"The body is over {most}. Send it in parts")

    refuse_past_limit(int(request.headers.get("content-length", 0)))
    received = 0
    async for chunk in request.stream():
        received += len(chunk)
        refuse_past_limit(received)
        yield chunk


def _parse(body: bytes, shape: TypeAdapter[Any]) -> Any:
    refuse_many_values(body)
    try:
        # Windows tools write a byte-order mark.
        given = from_json(body.removeprefix(b"\xef\xbb\xbf") or b"{}")
    except ValueError as error:
        if str(error).startswith("recursion limit"):
            raise InvalidInputError(f"The body nests over {BODY_DEPTH} deep") from None
        raise InvalidInputError(f"The body is not JSON: {error}") from None
    if len(body) > FIELD_NAME_LENGTH:
        refuse_wide_objects(given)
    return check(given, shape)


def check(given: object, shape: TypeAdapter[Any], name: str | None = None) -> Any:
    try:
        return shape.validate_python(given)
    except ValidationError as error:
        faults = describe_faults(error.errors(include_url=False, include_input=False))
        raise InvalidInputError(f"{name}: {faults}" if name else faults) from None
