"""A list comes a page at a time. While there is more, a Link header points to the next page."""

from collections.abc import Callable, Iterable
from itertools import islice

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from app.api.fields import Strict
from app.api.route import json_response
from app.limits import PAGE_ROWS


class Paged(Strict):
    limit: int = Field(1000, ge=1, le=PAGE_ROWS)
    offset: int = Field(0, ge=0, lt=2**53)

    def respond(self, request: Request, fetch: Callable[[int, int], Iterable[object]]) -> Response:
        """`fetch` takes a limit and an offset."""
        rows = list(fetch(self.limit + 1, self.offset))
        if len(rows) <= self.limit:
            return json_response(rows)
        following = request.url.include_query_params(offset=self.offset + self.limit)
        return json_response(rows[:-1], link=f'<?{following.query}>; rel="next"')

    def respond_from(self, request: Request, rows: Iterable[object]) -> Response:
        return self.respond(request, lambda limit, offset: islice(rows, offset, offset + limit))
