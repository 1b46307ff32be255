"""/evaluate"""

import asyncio
import json
from typing import Annotated, Any, get_args

from fastapi import Query, Response
from pydantic import Discriminator, Field, Tag

from app import answers, limits
from app.api.fields import ListLength, ModelName, Revision, Strict, Waiting
from app.api.route import Routes, TheService
from app.api.rows import HeldOutRow, Rows, check_scale
from app.api.unstored import held_out_feedback
from app.api.waiting import STARTS_JOB, job_response, start_job
from app.data.splits import Split
from app.data.timestamps import iso_time
from app.db import jobs, models
from app.db.transaction import Writer
from app.errors import InvalidInputError
from app.models.judging import USUAL_N
from app.models.registry import ALGORITHM_NAMES, Spec
from app.serving import measuring
from app.serving.service import Service
from app.serving.viewer import LiveModel

routes = Routes("Evaluation")

_RATING_METRICS = frozenset({"rmse", "mae"})
_Entry = Annotated[
    Annotated[ModelName, Tag("name")] | Annotated[Spec, Tag("spec")],
    Discriminator(lambda given: "name" if isinstance(given, str) else "spec"),
]


class EvaluateQuery(Strict):
    model: ModelName | None = Field(None, description="`ratings`, or `ranking` where that is idle.")
    revision: Revision = None


class EvaluateRequest(EvaluateQuery):
    test: Rows[HeldOutRow] = Field(min_length=1)
    n: ListLength | None = Field(None, description="Given, a rating model's lists are judged too.")
    metrics: list[answers.Metric] = Field(
        [],
        max_length=len(get_args(answers.Metric)),
        description="Refuse unless the model has these.",
    )


class CompareRequest(Strict):
    models: list[_Entry] = Field(
        min_length=1,
        max_length=limits.COMPARED_MODELS,
        fail_fast=True,
        description="Names of models or of algorithms, or algorithms with parameters.",
    )
    split: Split = Split()
    n: ListLength = USUAL_N


async def _chosen(service: Service, query: EvaluateQuery) -> LiveModel:
    name = query.model or await asyncio.to_thread(_default_model, service)
    return await service.live(name, query.revision, or_stopgap=False)


def _default_model(service: Service) -> str:
    with service.database.read() as reader:
        model = models.get(reader, models.DEFAULT_RATING_MODEL)
        is_idle = model.outcome == "idle" or not model.inputs_changed(reader.state)
    return models.DEFAULT_RANKING_MODEL if is_idle else model.name


@routes.add("GET /evaluate", "read")
async def get_accuracy(
    service: TheService, query: Annotated[EvaluateQuery, Query()]
) -> answers.Accuracy:
    """How the live version did on held-out rows, and how it does on what has arrived since."""
    live = await _chosen(service, query)
    assert live.version is not None
    later = await asyncio.to_thread(measuring.since_training, service, live)
    return {
        **live.heading(),
        "algorithm": live.version.algorithm,
        "cutoff": iso_time(live.version.cutoff_at),
        "validation": live.version.validation,
        "since_training": later.metrics | later.model_dump(include={"rows", "users", "fallbacks"}),
    }


@routes.add(
    "POST /evaluate",
    "read",
    body={"test": [{"user": "1", "item": "50", "rating": 4}]},
    returns=answers.Measurement,
)
async def measure(service: TheService, body: EvaluateRequest) -> dict[str, Any]:
    """The live version's metrics on your own test rows, which are neither stored nor folded in."""
    live = await _chosen(service, body)
    task = live.recommender.task
    if task == "ranking" and not _RATING_METRICS.isdisjoint(body.metrics):
        raise InvalidInputError(
            f"metrics: {live.name} ranks items and predicts no ratings, so it has no RMSE or MAE"
        )
    check_scale(body.test, service.settings.scale, "test")
    if task == "rating" and all(row.get("rating") is None for row in body.test):
        raise InvalidInputError(f"test: {live.name} predicts ratings, and no row has a `rating`")
    length = body.n or (USUAL_N if {*body.metrics} - _RATING_METRICS else None)
    result = await asyncio.to_thread(
        lambda: measuring.measure(service, live, held_out_feedback(live.mirror, body.test), length)
    )
    return {**live.heading(), **result.model_dump()}


@routes.add(
    "POST /evaluate/compare",
    "admin",
    example="/evaluate/compare?wait=120",
    body={
        "models": ["baseline", {"algorithm": "bias_svd", "params": {"factors": 16}}],
        "split": "last",
    },
    **STARTS_JOB,
)
async def compare_models(
    service: TheService, query: Annotated[Waiting, Query()], body: CompareRequest
) -> Response:
    """Train copies on one shared split and rank them. No live model changes."""

    def enqueue(writer: Writer) -> jobs.Job:
        entries = dict(_named_spec(writer, entry) for entry in body.models)
        specs = {name: spec.model_dump(mode="json") for name, spec in entries.items()}
        payload = {"entries": specs, "split": body.split.model_dump(mode="json"), "n": body.n}
        return jobs.enqueue(writer, "compare", payload)

    return job_response(await start_job(service, enqueue, query.wait))


def _named_spec(writer: Writer, entry: str | Spec) -> tuple[str, Spec]:
    if isinstance(entry, Spec):
        return f"{entry.algorithm} {json.dumps(entry.params)}".removesuffix(" {}"), entry
    if entry in ALGORITHM_NAMES and models.find(writer, entry) is None:
        return entry, Spec(algorithm=entry)
    return entry, models.get(writer, entry).spec
