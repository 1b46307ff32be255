"""The one kind of route.

FastAPI reads an endpoint's signature for the OpenAPI document, but its way of filling the
arguments costs more than scoring does. So an endpoint takes only `service`, `request`, one
`query` model, one `body` and its path parameters, and they are filled here.
"""

import asyncio
import inspect
import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar, get_type_hints

from fastapi import Depends
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Send
from starlette.types import Scope as Connection

from app.answers import Problem, Scope
from app.api.fields import Strict
from app.api.parsing import QueryReader, check, read_body
from app.api.problems import PROBLEM_TYPE, explain_error
from app.serving.service import Service

_Endpoint = TypeVar("_Endpoint", bound=Callable[..., Any])

# Marks the argument as no part of the request.
TheService = Annotated[Service, Depends(lambda: None)]

_PROBLEM = {
    "description": "`detail` names the field, the cause and the cure.",
    "content": {PROBLEM_TYPE: {"schema": TypeAdapter(Problem).json_schema()}},
}


def json_response(answer: object, status: int = 200, **headers: str) -> Response:
    return Response(
        to_json(answer, inf_nan_mode="null"), status, headers or None, "application/json"
    )


class Route(APIRoute):
    """A plain `def` endpoint runs on a thread; an `async def` one must not block."""

    def __init__(
        self, path: str, endpoint: Callable[..., Any], scope: Scope | None, **more: Any
    ) -> None:
        super().__init__(path, endpoint, **more)
        hints = get_type_hints(endpoint, include_extras=True)
        self._needs = scope
        self._query = QueryReader(get_type_hints(endpoint).get("query", Strict))
        self._body = TypeAdapter[Any](hints["body"]) if "body" in hints else None
        self._path = {name: TypeAdapter[Any](hints[name]) for name in self.param_convertors}
        self._context = hints.keys() & {"service", "request", "query"}
        self._blocks = not inspect.iscoroutinefunction(endpoint)
        self.app = self._serve

    async def _serve(self, connection: Connection, receive: Receive, send: Send) -> None:
        request = Request(connection, receive, send)
        try:
            response = await self._answer(request)
        except ClientDisconnect:
            return
        except Exception as error:
            response = explain_error(request, error)
        await response(connection, receive, send)

    async def _answer(self, request: Request) -> Response:
        connection = request.scope
        connection["state"]["access"].check(connection, self._needs)
        query = self._query.read(connection["query_string"])
        context = {"service": connection["state"]["service"], "request": request, "query": query}
        arguments = {name: context[name] for name in self._context}
        for name, shape in self._path.items():
            arguments[name] = check(request.path_params[name], shape, name)
        if self._body is not None:
            arguments["body"] = await read_body(request, self._body)
        if self._blocks:
            answer = await asyncio.to_thread(self.endpoint, **arguments)
        else:
            answer = await self.endpoint(**arguments)
        return answer if isinstance(answer, Response) else json_response(answer)


class ByPath:
    """Finds a route whose path is fixed in one look-up. The router tries each route in turn."""

    def __init__(self, app: ASGIApp, routes: Sequence[Route]) -> None:
        self._app = app
        self._routes = {
            (method, route.path): route
            for route in routes
            for method in route.methods or ()
            if not route.param_convertors
        }

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        route = self._routes.get((connection.get("method", ""), connection.get("path", "")))
        if route is None:
            await self._app(connection, receive, send)
        else:
            connection["route"] = route
            await route.app(connection, receive, send)


class Routes(list[Route]):
    """The routes of one topic."""

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def add(
        self,
        call: str,
        scope: Scope | None,
        *,
        example: str | None = None,
        body: object = None,
        returns: Any = None,
        **more: Any,
    ) -> Callable[[_Endpoint], _Endpoint]:
        """`call` is the method and path. `example` is a real path and query, sent with `body`."""
        method, path = call.split()
        extra: dict[str, Any] = {"security": [{"key": []}, {}] if scope else []}
        command = f"curl -X {method} 'localhost:8000{example or path}'".replace(" -X GET", "")
        if body is not None:
            extra["requestBody"] = {"content": {"application/json": {"example": body}}}
            command += f" -d '{json.dumps(body)}'"
        command += more.pop("curl_options", "")
        extra |= more.pop("openapi_extra", {})
        responses = {"4XX": _PROBLEM, "503": _PROBLEM} | more.pop("responses", {})
        if returns is not None:
            more["response_model"] = returns

        def register(endpoint: _Endpoint) -> _Endpoint:
            needs = f"Needs the `{scope}` scope." if scope else "Needs no key."
            description = f"{inspect.getdoc(endpoint)}\n\n{needs}\n\n```sh\n{command}\n```"
            self.append(
                Route(
                    path,
                    endpoint,
                    scope,
                    methods=[method],
                    tags=[self._topic],
                    description=description,
                    operation_id=endpoint.__name__,
                    responses=responses,
                    openapi_extra=extra,
                    **more,
                )
            )
            return endpoint

        return register
