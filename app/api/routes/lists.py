"""/topn, /similar and /explain"""

import asyncio
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, TypeVar

from fastapi import Query

from app import answers
from app.api import list_requests as requests
from app.api.observing import answers_from, count_answers
from app.api.route import Routes, TheService
from app.api.rows import HistoryRow, check_scale
from app.api.unstored import guest_feedback
from app.compute.pool import Pool
from app.db.models import DEFAULT_RATING_MODEL
from app.serving.explaining import explain
from app.serving.listing import Lister
from app.serving.service import Service
from app.serving.similar import similar_items

routes = Routes("Scoring")

_Answer = TypeVar("_Answer")

# Past these, a list is made on a thread: the hop then costs less than it would hold others up.
_INLINE_ROWS = 500
_INLINE_FILTERED_ITEMS = 20_000


async def _with_lister(
    service: Service,
    asked: requests.ListQuery | requests.ListBody,
    work: Callable[[Lister], _Answer],
    more_rows: float = 0,
) -> _Answer:
    """`more_rows` are those that the work handles besides the list and its rules."""
    live, rules = await service.live(asked.model, asked.revision), asked.rules()
    rater = None
    if rules.needs_ratings:
        rates_itself = live.recommender.task == "rating"
        rater = live if rates_itself else await service.live(DEFAULT_RATING_MODEL)
    rows = rules.offset + rules.n + len(rules.exclude) + len(rules.candidates or ()) + more_rows
    scans = rules.conditions or rules.min_rating is not None
    if rows > _INLINE_ROWS or (scans and len(live.mirror.catalogue.items) > _INLINE_FILTERED_ITEMS):
        return await asyncio.to_thread(lambda: work(Lister(live, rules, rater)))
    return work(Lister(live, rules, rater))


def _answer(
    lister: Lister, source: answers.Source, items: list[answers.ListedItem]
) -> answers.ItemList:
    answers_from(lister.live.name, source).inc()
    return {**lister.live.heading(), "source": source, "items": items}


def _top(user: str | None, history: Sequence[HistoryRow], lister: Lister) -> answers.ItemList:
    mirror = lister.live.mirror
    key = mirror.users.find(user)
    viewer = lister.live.viewer(key, guest_feedback(mirror, key, history))
    return _answer(lister, viewer.source, lister.page(viewer))


def _top_for_each(users: list[requests.BatchUser], pool: Pool, lister: Lister) -> answers.UserLists:
    live = lister.live
    ids = [entry["user"] for entry in users]
    keys, excludes = live.mirror.users.find_all(ids), [entry.get("exclude", ()) for entry in users]
    pages = lister.pages(keys.tolist(), excludes, pool)
    results: list[answers.UserList] = [
        {"user": user, "source": source, "items": items}
        for user, (source, items) in zip(ids, pages, strict=True)
    ]
    count_answers(live.name, results)
    return {**live.heading(), "results": results}


def _similar(cart: list[str], user: str | None, lister: Lister) -> answers.ItemList:
    return _answer(lister, *similar_items(lister, cart, lister.live.mirror.users.find(user)))


@routes.add("GET /topn", "read", example="/topn?user=1&n=5&category=Comedy")
async def top_items(
    service: TheService, query: Annotated[requests.TopQuery, Query()]
) -> answers.ItemList:
    """The best items for a user, less those that they have seen."""
    return await _with_lister(service, query, partial(_top, query.user, ()))


@routes.add(
    "POST /topn",
    "read",
    body={"history": [{"item": "1", "rating": 5}], "filter": {"year": {"gte": 2000}}, "n": 5},
)
async def top_items_by_body(service: TheService, body: requests.TopRequest) -> answers.ItemList:
    """The best items for a user or a guest, with filters and candidates."""
    check_scale(body.history, service.settings.scale, "history")
    return await _with_lister(
        service, body, partial(_top, body.user, body.history), len(body.history)
    )


@routes.add(
    "POST /topn/batch", "read", body={"users": ["1", {"user": "2", "exclude": ["7"]}], "n": 3}
)
async def top_items_for_many(service: TheService, body: requests.BatchRequest) -> answers.UserLists:
    """A list for each user, in the order given and all from one version."""
    work = partial(_top_for_each, body.users, service.pool)
    return await _with_lister(service, body, work, math.inf)


@routes.add("GET /similar", "read", example="/similar?item=1&item=2&n=5")
async def similar(
    service: TheService, query: Annotated[requests.SimilarQuery, Query()]
) -> answers.ItemList:
    """Items that go with one item, or with a whole cart."""
    work = partial(_similar, query.item, query.user)
    return await _with_lister(service, query, work, len(query.item))


@routes.add("POST /similar", "read", body={"items": ["1", "2"], "filter": {"year": {"lt": 2000}}})
async def similar_by_body(service: TheService, body: requests.SimilarRequest) -> answers.ItemList:
    """The same, with filters and candidates."""
    work = partial(_similar, body.items, body.user)
    return await _with_lister(service, body, work, len(body.items))


@routes.add("GET /explain", "read", example="/explain?user=1&item=50")
async def explain_score(
    service: TheService, query: Annotated[requests.ExplainQuery, Query()]
) -> answers.Explanation:
    """Which of the user's own items gave this score; and its rank, or the rule that excludes it."""
    work = partial(explain, user=query.user, item=query.item, most_contributions=query.n)
    return await _with_lister(service, query, work, math.inf)
