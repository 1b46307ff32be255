"""/demo, /insights, /search and /users/history: what a person needs to look around."""

import math
from typing import Annotated, Literal, NotRequired

import numpy as np
from fastapi import Query, Request
from pydantic import Field
from typing_extensions import TypedDict

from app import answers, limits
from app.api.fields import Id, Strict
from app.api.route import Routes, TheService
from app.api.routes.catalogue import describe_item
from app.data.feedback import RATING, as_written
from app.data.timestamps import MICROSECONDS, iso_time
from app.db.demo import load_demo
from app.serving.insights.census import Bar, LongTail, Timeline
from app.serving.insights.explorer import Explorer
from app.serving.mirror import Mirror

routes = Routes("Insights")

_MOST_MATCHES = 100


class DemoLoaded(TypedDict):
    revision: int


class Insights(TypedDict):
    revision: int
    timeline: Timeline
    histogram: list[Bar]
    long_tail: LongTail


class FoundUser(TypedDict):
    user: str
    rows: int


class FoundItem(answers.Item):
    rows: int


class Moment(TypedDict):
    """A rating if it has one, and else an event."""

    item: str
    title: str | None
    timestamp: str | None
    rating: NotRequired[float]
    type: NotRequired[str]
    value: NotRequired[float]


class History(TypedDict):
    user: str
    total: int
    rows: list[Moment]


class Search(Strict):
    q: str = Field("", max_length=limits.ID_LENGTH, description="Words, or parts of words.")
    limit: int = Field(10, ge=1, le=_MOST_MATCHES)


class HistoryQuery(Strict):
    user: Id
    order: Literal["latest", "highest"] = Field("latest", description="By time, or by value.")
    limit: int = Field(100, ge=1, le=limits.PAGE_ROWS)
    offset: int = Field(0, ge=0, lt=2**53)


def _explorer(request: Request) -> Explorer:
    return request.state.explorer


@routes.add("POST /demo", "write")
def add_demo(service: TheService) -> DemoLoaded:
    """Load made-up films and ratings. A service that has ever held data answers 409."""
    with service.write() as writer:
        load_demo(writer, service.settings.scale)
    return {"revision": writer.state.revision}


@routes.add("GET /insights", "read")
def get_insights(request: Request) -> Insights:
    """Ratings and events over time, the ratings' histogram, and the items' long tail.

    From a million rows on, the counts may be half a minute old.
    """
    revision, census = _explorer(request).census()
    return {
        "revision": revision,
        "timeline": census.timeline,
        "histogram": census.histogram,
        "long_tail": census.long_tail,
    }


@routes.add("GET /search/users", "read", example="/search/users?q=12")
def search_users(request: Request, query: Annotated[Search, Query()]) -> list[FoundUser]:
    """Users by a part of their id. An exact id comes first, then the most active."""
    found = _explorer(request).find_users(query.q, query.limit)
    return [{"user": user, "rows": rows} for user, rows in found]


@routes.add("GET /search/items", "read", example="/search/items?q=silent+orbit")
def search_items(request: Request, query: Annotated[Search, Query()]) -> list[FoundItem]:
    """Items by parts of their id or title. An exact id comes first, then the most popular."""
    found = _explorer(request).find_items(query.q, query.limit)
    return [{**describe_item(item), "rows": rows} for item, rows in found]


@routes.add("GET /users/history", "read", example="/users/history?user=1&limit=5")
def get_history(service: TheService, query: Annotated[HistoryQuery, Query()]) -> History:
    """A user's ratings and events together, with titles. An unknown user has none."""
    mirror = service.mirror
    key = mirror.users.find(query.user)
    if key < 0:
        return {"user": query.user, "total": 0, "rows": []}
    rows = mirror.feedback.histories.of(key)
    falling = [-rows["arrival"], -rows["time"]]
    if query.order == "highest":
        falling.append(-rows["value"])
    page = rows[np.lexsort(falling)[query.offset :][: query.limit]]
    return {"user": query.user, "total": len(rows), "rows": [_moment(mirror, row) for row in page]}


def _moment(mirror: Mirror, row: np.void) -> Moment:
    item, time = mirror.catalogue.items[row["item"]], float(row["time"])
    timestamp = None if math.isnan(time) else iso_time(round(time * MICROSECONDS))
    moment: Moment = {"item": item.id, "title": item.title, "timestamp": timestamp}
    [value] = as_written(np.atleast_1d(row["value"]))
    if row["type"] == RATING:
        return {**moment, "rating": value}
    return {**moment, "type": mirror.feedback.types.types[row["type"] - 1].name, "value": value}
