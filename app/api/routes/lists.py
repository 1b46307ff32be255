"""/topn, /similar and /explain"""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from fastapi import Query

from app import answers
from app.api import list_requests as requests
from app.api.observing import answers_from
from app.api.route import Routes, TheService
from app.api.rows import HistoryRow, check_scale
from app.api.unstored import guest_feedback
from app.db.models import DEFAULT_RATING_MODEL
from app.serving.explaining import explain
from app.serving.listing import Lister
from app.serving.service import Service
from app.serving.similar import similar_items

routes = Routes("Scoring")

# A longer list or history is scored off the event loop.
_INLINE_ROWS = 500


async def _lister(service: Service, asked: requests.ListQuery | requests.ListBody) -> Lister:
    live, rules = await service.live(asked.model, asked.revision), asked.rules()
    if not rules.needs_ratings:
        return Lister(live, rules)
    rates_itself = live.recommender.task == "rating"
    return Lister(live, rules, live if rates_itself else await service.live(DEFAULT_RATING_MODEL))


def _answer(
    lister: Lister, source: answers.Source, items: list[answers.ListedItem]
) -> answers.ItemList:
    answers_from(lister.live.name, source).inc()
    return {**lister.live.heading(), "source": source, "items": items}


async def _top(lister: Lister, user: str | None, history: Sequence[HistoryRow]) -> answers.ItemList:
    def answer() -> answers.ItemList:
        mirror = lister.live.mirror
        key = mirror.users.find(user)
        viewer = lister.live.viewer(key, guest_feedback(mirror, key, history))
        return _answer(lister, viewer.source, lister.page(viewer))

    is_light = lister.rules.offset + lister.rules.n + len(history) <= _INLINE_ROWS
    return answer() if is_light else await asyncio.to_thread(answer)


@routes.add("GET /topn", "read", example="/topn?user=1&n=5&category=Comedy")
async def top_items(
    service: TheService, query: Annotated[requests.TopQuery, Query()]
) -> answers.ItemList:
    """The best items for a user, less those that they have seen."""
    return await _top(await _lister(service, query), query.user, ())


@routes.add(
    "POST /topn",
    "read",
    body={"history": [{"item": "1", "rating": 5}], "filter": {"year": {"gte": 2000}}, "n": 5},
)
async def top_items_by_body(service: TheService, body: requests.TopRequest) -> answers.ItemList:
    """The best items for a user or a guest, with filters and candidates."""
    check_scale(body.history, service.settings.scale, "history")
    return await _top(await _lister(service, body), body.user, body.history)


@routes.add(
    "POST /topn/batch", "read", body={"users": ["1", {"user": "2", "exclude": ["7"]}], "n": 3}
)
async def top_items_for_many(service: TheService, body: requests.BatchRequest) -> answers.UserLists:
    """A list for each user, in the order given and all from one version."""
    lister = await _lister(service, body)

    def list_for(entry: requests.BatchUser) -> answers.UserList:
        viewer = lister.live.viewer(service.mirror.users.find(entry.user))
        answers_from(lister.live.name, viewer.source).inc()
        items = lister.page(viewer, entry.exclude)
        return {"user": entry.user, "source": viewer.source, "items": items}

    results = await asyncio.to_thread(lambda: [list_for(entry) for entry in body.users])
    return {**lister.live.heading(), "results": results}


@routes.add("GET /similar", "read", example="/similar?item=1&item=2&n=5")
async def similar(
    service: TheService, query: Annotated[requests.SimilarQuery, Query()]
) -> answers.ItemList:
    """Items that go with one item, or with a whole cart."""
    lister = await _lister(service, query)
    return _answer(
        lister, *similar_items(lister, query.item, service.mirror.users.find(query.user))
    )


@routes.add("POST /similar", "read", body={"items": ["1", "2"], "filter": {"year": {"lt": 2000}}})
async def similar_by_body(service: TheService, body: requests.SimilarRequest) -> answers.ItemList:
    """The same, with filters and candidates."""
    lister, user = await _lister(service, body), service.mirror.users.find(body.user)
    return _answer(lister, *await asyncio.to_thread(similar_items, lister, body.items, user))


@routes.add("GET /explain", "read", example="/explain?user=1&item=50")
async def explain_score(
    service: TheService, query: Annotated[requests.ExplainQuery, Query()]
) -> answers.Explanation:
    """Which of the user's own items gave this score; and its rank, or the rule that excludes it."""
    lister = await _lister(service, query)
    return await asyncio.to_thread(explain, lister, query.user, query.item, query.n)
