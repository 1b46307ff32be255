"""/predict"""

import asyncio
import time
from typing import Annotated

from fastapi import Query
from pydantic import Field

from app import answers
from app.api.fields import Id, ModelName, Revision, Strict
from app.api.observing import answers_from, count_answers
from app.api.route import Routes, TheService
from app.api.rows import PairRow, Rows, seconds
from app.data.timestamps import Timestamp
from app.db.models import DEFAULT_RATING_MODEL
from app.serving.predicting import predict

routes = Routes("Scoring")


class _Asking(Strict):
    model: ModelName = DEFAULT_RATING_MODEL
    revision: Revision = None


class PredictQuery(_Asking):
    user: Id
    item: Id
    timestamp: Timestamp | None = Field(None, description="When it is rated; by default now.")


class PredictRequest(_Asking):
    pairs: Rows[PairRow]


@routes.add("GET /predict", "read", example="/predict?user=1&item=50")
async def predict_one(
    service: TheService, query: Annotated[PredictQuery, Query()]
) -> answers.OnePrediction:
    """The rating that a user would give an item. An unknown one gets a marked fallback."""
    live = await service.live(query.model, query.revision)
    [prediction] = predict(live, [(query.user, query.item, seconds(query.timestamp, time.time()))])
    answers_from(live.name, prediction["source"]).inc()
    return {**prediction, **live.heading()}


@routes.add("POST /predict", "read", body={"pairs": [{"user": "1", "item": "50"}]})
async def predict_many(service: TheService, body: PredictRequest) -> answers.Predictions:
    """Ratings for many pairs, in the order given and all from one version."""
    live, now = await service.live(body.model, body.revision), time.time()
    pairs = [(p["user"], p["item"], seconds(p.get("timestamp"), now)) for p in body.pairs]
    predictions = await asyncio.to_thread(predict, live, pairs)
    count_answers(live.name, predictions)
    return {**live.heading(), "predictions": predictions}
