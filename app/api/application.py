"""Puts the routes together."""

import asyncio
import gc
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from app.api.access import Access
from app.api.dashboard import page
from app.api.observing import Observing
from app.api.openapi import complete_document
from app.api.problems import explain_error
from app.api.route import ByPath
from app.api.routes import (
    backups,
    catalogue,
    evaluation,
    exports,
    feedback,
    imports,
    insights,
    jobs,
    keys,
    lists,
    models,
    operations,
    predictions,
    users,
)
from app.db.migrate import migrate
from app.serving.insights.explorer import Explorer
from app.serving.service import Service
from app.settings import Settings

_TOPICS = (
    predictions,
    lists,
    feedback,
    catalogue,
    imports,
    exports,
    backups,
    users,
    models,
    evaluation,
    jobs,
    keys,
    insights,
    operations,
)
_THREADS = 32
# At the default, a large answer is walked through many times while it is being built.
_OBJECTS_PER_COLLECTION = 30_000


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        service = Service(settings)
        migrate(service.database)
        service.start()
        access = Access(service)
        access.ensure_admin_key()
        gc.freeze()  # so that no collection has to walk through the libraries
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        yield {"service": service, "access": access, "explorer": Explorer(service.mirror)}
        service.stop()

    app = FastAPIOffline(
        redoc_url=None,
        title="Penchant",
        summary="Post ratings and events; get predictions and recommendations.",
        description="The examples work as they are after `penchant serve --demo`.",
        version=version("penchant"),
        lifespan=lifespan,
        exception_handlers={HTTPException: explain_error},
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    routes = [route for topic in _TOPICS for route in topic.routes]
    app.router.routes[:0] = routes
    app.router.routes.extend(page.routes)
    complete_document(app)
    # Ours go outside FastAPI's own, which the routes with a fixed path then skip.
    stack: ASGIApp = ByPath(app.build_middleware_stack(), routes)
    if settings.cors_origins:
        stack = CORSMiddleware(
            stack,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["Authorization", "X-Request-Id"],
            expose_headers=["Link", "X-Request-Id"],
        )
    app.middleware_stack = Observing(stack)
    return app
