"""/stats, /health, /ready and /metrics"""

import numpy as np
from fastapi import Response
from prometheus_client import CONTENT_TYPE_LATEST

from app import answers
from app.api.observing import render_metrics
from app.api.route import Routes, TheService
from app.api.routes.feedback import describe_types
from app.db import stats
from app.errors import UnavailableError
from app.files.findings import FeedbackSummary, describe_findings
from app.serving.insights.tally import count_feedback

routes = Routes("Operations")


@routes.add("GET /stats", "read")
def get_stats(service: TheService) -> answers.Stats:
    """What is stored, the rules in force, and anything in the data that is worth a look."""
    with service.database.read() as reader:
        users, items = stats.count_accounts(reader), stats.count_items(reader)
    service.mirror.catch_up()
    revision = service.mirror.revision
    tally, types = count_feedback(service.mirror.feedback.histories), service.mirror.feedback.types
    by_rating = dict(sorted(tally.by_rating.items()))
    by_type = {name: tally.by_type[key] for name, key in types.keys.items() if tally.by_type[key]}
    ratings, events = sum(by_rating.values()), sum(by_type.values())
    declared = service.scale.bounds is not None
    scale = service.scale.for_histogram(np.array([*by_rating]), np.array([*by_rating.values()]))
    known = declared or ratings > 0
    summary = FeedbackSummary(ratings + events, users, by_rating, tally.in_the_future)
    return {
        "users": users,
        "items": items,
        "ratings": ratings,
        "events": events,
        "revision": revision,
        "scale": {"low": scale.low, "high": scale.high, "declared": declared} if known else None,
        "like_threshold": scale.threshold if known else None,
        "event_types": describe_types(types),
        "events_by_type": by_type,
        "findings": describe_findings(summary),
    }


@routes.add("GET /health", None)
async def health() -> answers.Health:
    """The process is alive."""
    return {"status": "ok"}


@routes.add("GET /ready", None)
def ready(service: TheService) -> answers.Health:
    """The database answers, and the live versions are loaded and warm. Otherwise 503."""
    try:
        service.database.ping()
    except UnavailableError:
        # The cause may name hosts and users, and this route needs no key.
        raise UnavailableError("The database does not answer") from None
    if not service.models.loaded:
        raise UnavailableError("The models are loading")
    return {"status": "ready"}


@routes.add(
    "GET /metrics",
    "read",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
)
def metrics(service: TheService) -> Response:
    """Metrics for Prometheus, over all the processes of this server."""
    return Response(render_metrics(service), media_type=CONTENT_TYPE_LATEST)
