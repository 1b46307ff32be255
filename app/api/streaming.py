"""Long work for one request, which stops when its client leaves."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress

from pydantic import Field
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.api.fields import Strict
from app.api.problems import explain_error
from app.errors import TooManyJobsError
from app.limits import WAIT_SECONDS

Check = Callable[[], None]

# A download holds a database connection and its transaction, so they are few and must move.
_DOWNLOADS = 4
_STALLED_SECONDS = 300

_places = threading.BoundedSemaphore(_DOWNLOADS)


class DownloadQuery(Strict):
    wait: float = Field(
        60, ge=0, le=WAIT_SECONDS, description="Seconds to wait for a half-stored import to end."
    )


@asynccontextmanager
async def watching_client(receive: Receive) -> AsyncIterator[Check]:
    """Give a check that raises, on any thread, once the client has left or the block has ended."""
    gone = threading.Event()

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        gone.set()

    def check() -> None:
        if gone.is_set():
            raise ClientDisconnect

    watcher = asyncio.create_task(watch())
    try:
        yield check
    finally:
        gone.set()
        watcher.cancel()


class Download(Response):
    """A file that a generator makes on a thread of its own, and that is always closed.

    An error before the first byte is answered as a problem. A later one breaks the connection, so
    that no client takes part of a file for the whole.
    """

    def __init__(
        self, make: Callable[[Check], Generator[bytes]], media_type: str, filename: str
    ) -> None:
        self._make, self.media_type, self.status_code = make, media_type, 200
        self.init_headers({"content-disposition": f'attachment; filename="{filename}"'})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect, TimeoutError):
            async with watching_client(receive) as check:
                chunks, thread = self._chunks(check), ThreadPoolExecutor(1)

                async def next_chunk() -> bytes:
                    return await asyncio.wrap_future(thread.submit(next, chunks, b""))

                try:
                    await self._send(next_chunk, Request(scope, receive), send)
                finally:
                    thread.submit(chunks.close)
                    thread.shutdown(wait=False)

    def _chunks(self, check: Check) -> Generator[bytes]:
        if not _places.acquire(blocking=False):
            raise TooManyJobsError(f"{_DOWNLOADS} downloads are already running. Try again later")
        try:
            with closing(self._make(check)) as made:
                for chunk in filter(None, made):
                    check()
                    yield chunk
        finally:
            _places.release()

    async def _send(
        self, next_chunk: Callable[[], Awaitable[bytes]], request: Request, send: Send
    ) -> None:
        try:
            chunk = await next_chunk()
        except ClientDisconnect:
            raise
        except Exception as error:
            await explain_error(request, error)(request.scope, request.receive, send)
            return
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        while chunk:
            async with asyncio.timeout(_STALLED_SECONDS):
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            chunk = await next_chunk()
        await send({"type": "http.response.body", "body": b""})
