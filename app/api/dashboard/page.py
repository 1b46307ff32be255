"""Serves the page's files. They hold no data, so they need no key."""

import mimetypes
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_FILES = Path(__file__).with_name("static")
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy to make trusted types, the browser refuses to parse any string as markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    # File names carry no version, so a browser must check them after an upgrade.
    "cache-control": "no-cache",
}

# Windows may have .js registered as plain text, which no browser runs as a module.
mimetypes.add_type("text/javascript", ".js")


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return serve


async def _index(_request: Request) -> FileResponse:
    return FileResponse(_FILES / "index.html")


routes = [
    Route("/", _index, include_in_schema=False, middleware=[Middleware(_with_headers)]),
    Mount("/dashboard", _with_headers(StaticFiles(directory=_FILES))),
]
