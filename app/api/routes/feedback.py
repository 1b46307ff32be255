"""/ratings, /events and /event-types"""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import Field, RootModel

from app import answers, limits
from app.api import rows
from app.api.fields import EventValue, Id, Strict
from app.api.paging import Paged
from app.api.route import Routes, TheService
from app.data.event_types import DISMISS, EventTypes
from app.data.timestamps import optional_iso_time
from app.db import event_types, feedback
from app.db.feedback import FeedbackKind, Selector
from app.errors import InvalidInputError
from app.serving.service import Service

routes = Routes("Ratings and events")

_DISMISS = {"weight": 0, "hide_days": None}
_FIELDS = {"ratings": answers.Rating.__annotations__, "events": answers.Event.__annotations__}


class RatingSelector(Strict):
    user: Id | None = None
    item: Id | None = None

    def selector(self) -> Selector:
        return Selector(**self.model_dump(exclude=set(Paged.model_fields)))


class EventSelector(RatingSelector):
    type: Id | None = None
    id: Id | None = None


class RatingPage(RatingSelector, Paged):
    pass


class EventPage(EventSelector, Paged):
    pass


class RuleChange(Strict):
    weight: float = Field(1, strict=True, ge=0, le=1e6, description="Multiplies an event's value.")
    hide_days: Annotated[float, Field(strict=True, ge=0, le=1e6)] | None = Field(
        None, description="How long the item stays out of the user's lists; null is for good."
    )
    min_value: EventValue = Field(0, description="An event of a lower value is ignored.")


_ByType = Annotated[dict[Id, RuleChange], Field(max_length=limits.EVENT_TYPES, fail_fast=True)]


class RuleChanges(RootModel[_ByType]):
    """By type. Only the given fields change."""


def describe_rows(kind: FeedbackKind, stored: Sequence[Sequence[Any]]) -> list[Any]:
    described = [dict(zip(_FIELDS[kind], row, strict=True)) for row in stored]
    for row in described:
        row["timestamp"] = optional_iso_time(row["timestamp"])
    return described


def describe_types(types: EventTypes) -> dict[str, answers.EventRule]:
    return {
        rule.name: {"weight": rule.weight, "hide_days": rule.hide_days, "min_value": rule.min_value}
        for rule in types.types
    }


def _list(
    service: Service, request: Request, kind: FeedbackKind, page: RatingPage | EventPage
) -> Response:
    def fetch(limit: int, offset: int) -> list[Any]:
        with service.database.read() as reader:
            return describe_rows(
                kind, feedback.list_rows(reader, kind, page.selector(), limit, offset)
            )

    return page.respond(request, fetch)


def _delete(service: Service, kind: FeedbackKind, query: RatingSelector) -> answers.Removed:
    selector = query.selector()
    if not any(astuple(selector)):
        choices = " or ".join(type(query).model_fields)
        raise InvalidInputError(f"Say which {kind} to delete: give {choices}")
    with service.write() as writer:
        count = feedback.remove(writer, kind, selector)
    counts = {"ratings": 0, "events": 0, kind: count}
    return {
        "deleted": count,
        "ratings": counts["ratings"],
        "events": counts["events"],
        "revision": writer.state.revision,
    }


@routes.add("POST /ratings", "write", body=[{"user": "ann", "item": "50", "rating": 4.5}])
async def add_ratings(
    service: TheService, body: rows.OneOrMany[rows.RatingRow]
) -> answers.Accepted:
    """Store ratings, all or none. A pair keeps its latest."""
    rows.check_scale(body.root, service.settings.scale)
    revision = await service.committer.store(rows.rating_batch(body.root))
    return {"accepted": len(body.root), "revision": revision}


@routes.add(
    "POST /events", "write", body=[{"user": "ann", "item": "7", "type": "purchase", "id": "o1"}]
)
async def add_events(service: TheService, body: rows.OneOrMany[rows.EventRow]) -> answers.Accepted:
    """Store events, all or none. One with the id, user, item and type of another replaces it."""
    revision = await service.committer.store(rows.event_batch(body.root))
    return {"accepted": len(body.root), "revision": revision}


@routes.add("GET /ratings", "read", example="/ratings?user=1&limit=5", returns=list[answers.Rating])
def list_ratings(
    service: TheService, request: Request, query: Annotated[RatingPage, Query()]
) -> Response:
    """Stored ratings. While there are more, the Link header points to the next page."""
    return _list(service, request, "ratings", query)


@routes.add("GET /events", "read", example="/events?user=ann", returns=list[answers.Event])
def list_events(
    service: TheService, request: Request, query: Annotated[EventPage, Query()]
) -> Response:
    """Stored events. While there are more, the Link header points to the next page."""
    return _list(service, request, "events", query)


@routes.add("DELETE /ratings", "write", example="/ratings?user=ann&item=50")
def delete_ratings(
    service: TheService, query: Annotated[RatingSelector, Query()]
) -> answers.Removed:
    """Delete the ratings that match every given field."""
    return _delete(service, "ratings", query)


@routes.add("DELETE /events", "write", example="/events?user=ann&id=o1")
def delete_events(service: TheService, query: Annotated[EventSelector, Query()]) -> answers.Removed:
    """Delete the events that match every given field."""
    return _delete(service, "events", query)


@routes.add("GET /event-types", "read")
def list_event_types(service: TheService) -> dict[str, answers.EventRule]:
    """What each type of event weighs, and whether it hides its item."""
    with service.database.read() as reader:
        return describe_types(event_types.read_types(reader))


@routes.add("PUT /event-types", "admin", body={"purchase": {"hide_days": 30}})
def change_event_types(service: TheService, body: RuleChanges) -> dict[str, answers.EventRule]:
    """Change some types' rules, and answer with all of them."""
    changes = {
        name.lower(): rule.model_dump(exclude_unset=True) for name, rule in body.root.items()
    }
    if any(
        changes.get(DISMISS, {}).get(field, fixed) != fixed for field, fixed in _DISMISS.items()
    ):
        raise InvalidInputError(f"{DISMISS}: Its weight is always 0, and it always hides its item")
    with service.write() as writer:
        event_types.change_types(writer, changes)
        return describe_types(event_types.read_types(writer))
