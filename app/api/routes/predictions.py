"""/predict"""

import asyncio
import time
from typing import Annotated

import numpy as np
from fastapi import Query
from pydantic import Field

from app import answers
from app.api.fields import Id, ModelName, Revision, Strict
from app.api.observing import answers_from, count_answers
from app.api.route import Routes, TheService
from app.api.rows import PairRow, Rows, seconds
from app.compute.pool import Pool
from app.data.timestamps import Timestamp
from app.db.models import DEFAULT_RATING_MODEL
from app.serving.predicting import predict, predict_pairs
from app.serving.viewer import LiveModel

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
    [prediction] = predict(live, query.user, [query.item], [seconds(query.timestamp, time.time())])
    answers_from(live.name, prediction["source"]).inc()
    return {**prediction, **live.heading()}


@routes.add("POST /predict", "read", body={"pairs": [{"user": "1", "item": "50"}]})
async def predict_many(service: TheService, body: PredictRequest) -> answers.Predictions:
    """Ratings for many pairs, in the order given and all from one version."""
    live = await service.live(body.model, body.revision)
    predictions = await asyncio.to_thread(_predict_rows, live, body.pairs, service.pool)
    return {**live.heading(), "predictions": predictions}


def _predict_rows(live: LiveModel, rows: list[PairRow], pool: Pool) -> list[answers.Prediction]:
    now = time.time()
    users, items = [row["user"] for row in rows], [row["item"] for row in rows]
    times = [seconds(row["timestamp"], now) if "timestamp" in row else now for row in rows]
    predictions = predict_pairs(live, users, items, np.array(times), pool)
    count_answers(live.name, predictions)
    return predictions
