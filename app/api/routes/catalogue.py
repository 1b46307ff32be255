"""/items"""

from typing import Annotated

from fastapi import Query, Request, Response

from app import answers
from app.api.fields import Id, Strict
from app.api.paging import Paged
from app.api.route import Routes, TheService
from app.api.rows import ItemRow, OneOrMany
from app.db import items

routes = Routes("Items")


class ItemPage(Paged):
    item: Id | None = None


class OneItem(Strict):
    item: Id


def describe_item(item: items.Item) -> answers.Item:
    return {
        "item": item.id,
        "title": item.title,
        "categories": list(item.categories),
        "available": item.available,
        "properties": item.properties,
    }


@routes.add(
    "POST /items",
    "write",
    body=[{"item": "tea-1", "title": "Sencha", "categories": ["tea"], "properties": {"price": 9}}],
)
async def change_items(service: TheService, body: OneOrMany[ItemRow]) -> answers.Accepted:
    """Add items or change them. Only the given fields and property keys change."""
    revision = await service.committer.store(list(body.root))
    return {"accepted": len(body.root), "revision": revision}


@routes.add("GET /items", "read", example="/items?item=50", returns=list[answers.Item])
def list_items(
    service: TheService, request: Request, query: Annotated[ItemPage, Query()]
) -> Response:
    """Items, including those known only from ratings and events."""

    def fetch(limit: int, offset: int) -> list[answers.Item]:
        with service.database.read() as reader:
            return list(map(describe_item, items.list_items(reader, query.item, limit, offset)))

    return query.respond(request, fetch)


@routes.add("DELETE /items", "write", example="/items?item=tea-1")
def delete_item(service: TheService, query: Annotated[OneItem, Query()]) -> answers.Removed:
    """Delete an item with its ratings and events. To keep those, set `available` to false."""
    with service.write() as writer:
        counts = items.remove_item(writer, query.item)
    return {
        "deleted": counts["items"],
        "ratings": counts["ratings"],
        "events": counts["events"],
        "revision": writer.state.revision,
    }
