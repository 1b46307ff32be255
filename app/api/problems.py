"""Every error leaves as application/problem+json (RFC 9457)."""

from http import HTTPStatus

import structlog
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from app import errors
from app.answers import Problem

log = structlog.get_logger()

PROBLEM_TYPE = "application/problem+json"

_STATUSES: dict[type[Exception], int] = {
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InvalidInputError: 422,
    errors.TooManyJobsError: 429,
    errors.UnavailableError: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "10"},
    503: {"Retry-After": "2"},
}
# A detail may quote its input. The field comes first and the cure last, so both ends are kept.
_DETAIL_END = 2_000


def problem(status: int, detail: str) -> Response:
    if len(detail) > 2 * _DETAIL_END:
        detail = f"{detail[:_DETAIL_END]}…{detail[-_DETAIL_END:]}"
    title = HTTPStatus(status).phrase
    body: Problem = {"type": "about:blank", "title": title, "status": status, "detail": detail}
    return Response(to_json(body), status, _HEADERS.get(status), PROBLEM_TYPE)


def explain_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        routing = f"There is no {request.method} {request.scope['path']}. /docs lists the routes"
        is_routing = error.status_code in (404, 405)
        response = problem(error.status_code, routing if is_routing else error.detail)
        response.headers.update(error.headers or {})
        return response
    if status := next((_STATUSES[c] for c in type(error).__mro__ if c in _STATUSES), None):
        return problem(status, str(error))
    request_id = request.scope.get("request_id")
    log.error("Request failed", request_id=request_id, exc_info=error)
    return problem(500, f"An internal error. The log has its cause under the id {request_id}")
