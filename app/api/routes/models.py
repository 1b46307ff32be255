"""/algorithms and /models"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, Any

from cronsim import CronSim, CronSimError
from fastapi import Query, Request, Response
from pydantic import Field, PlainValidator, StrictBool, StrictInt

from app import answers, limits
from app.api.fields import ModelName, Strict, Waiting
from app.api.paging import Paged
from app.api.route import Routes, TheService
from app.api.waiting import STARTS_JOB, job_response, start_job
from app.data.timestamps import iso_time
from app.db import jobs, models, versions
from app.db.jobs import Job, Priority
from app.db.models import DEFAULT_RANKING_MODEL, DEFAULT_RATING_MODEL, ModelRow
from app.db.transaction import Reader, Writer
from app.errors import ConflictError, InvalidInputError
from app.models.registry import ALGORITHM_NAMES, Spec, algorithm
from app.serving.service import Service

routes = Routes("Models")


def _read_schedule(given: object) -> str | float:
    if isinstance(given, bool):
        return "auto" if given else "manual"
    if isinstance(given, int | float) and 1 <= given <= 1e9:
        return given
    if isinstance(given, str):
        if len(given) > limits.CRON_LENGTH:
            raise ValueError(f"A cron line has at most {limits.CRON_LENGTH} characters")
        try:
            if given in ("auto", "manual") or next(CronSim(given, datetime.now(UTC)), None):
                return given
        except CronSimError:
            pass
    raise ValueError('Give "auto", "manual", seconds from 1, or a cron line such as "0 3 * * *"')


Schedule = Annotated[str | float, PlainValidator(_read_schedule, str | float | bool)]


class ModelRequest(Spec):
    retrain: Schedule | None = Field(
        None,
        description="When it trains after its data has changed: `auto` (at first), `manual`, "
        "at most every so many seconds, or by a cron line in UTC.",
    )
    validates: StrictBool | None = Field(
        None, alias="validate", description="Measure each version on held-out rows (at first true)."
    )


class Activation(Strict):
    version: StrictInt | None = Field(description="Null follows the newest again.")


class TuneRequest(Strict):
    trials: int = Field(30, ge=1, le=limits.TUNING_TRIALS)
    apply: bool = Field(False, description="Register the best parameters and train with them.")


def _describe(reader: Reader, model: ModelRow) -> answers.ModelInfo:
    is_due = model.is_stale(reader.state)
    status: Any = "untrained" if is_due or model.outcome == "cancelled" else "idle"
    if any(job.model == model.name and job.kind == "train" for job in jobs.open_jobs(reader)):
        status = "training"
    elif model.outcome == "failed":
        status = "failed"
    elif model.live_version is not None and model.outcome != "idle":
        status = "ready"
    return {
        "name": model.name,
        "algorithm": model.algorithm,
        "task": algorithm(model.algorithm).task,
        "params": model.params,
        "retrain": model.retrain,
        "validate": model.validates,
        "status": status,
        "version": model.live_version,
        "pinned": model.pinned_version is not None,
        "error": model.error,
    }


@contextmanager
def _changing_models(service: Service) -> Iterator[Writer]:
    with service.write() as writer:
        yield writer
    service.models.refresh()


@routes.add("GET /algorithms", "read")
def list_algorithms() -> list[answers.AlgorithmInfo]:
    """Every algorithm, with a JSON Schema of its parameters."""
    return [
        {
            "name": name,
            "task": algorithm(name).task,
            "description": algorithm(name).description,
            "params": algorithm(name).params.model_json_schema(),
        }
        for name in ALGORITHM_NAMES
    ]


@routes.add("GET /models", "read", returns=list[answers.ModelInfo])
def list_models(
    service: TheService, request: Request, query: Annotated[Paged, Query()]
) -> Response:
    """The registered models."""
    service.models.refresh()
    with service.database.read() as reader:
        return query.respond_from(
            request, (_describe(reader, m) for m in models.all_models(reader))
        )


@routes.add(
    "PUT /models/{name}",
    "admin",
    example="/models/small",
    body={"algorithm": "bias_svd", "params": {"factors": 16}},
)
def put_model(service: TheService, name: ModelName, body: ModelRequest) -> answers.ModelInfo:
    """Register a model or change it. Its live version serves until the next has trained."""
    if name == DEFAULT_RATING_MODEL and body.task != "rating":
        raise InvalidInputError(f"algorithm: {name} answers /predict, so it must predict ratings")
    settings = body.model_dump(include={"retrain", "validates"}, exclude_none=True)
    with _changing_models(service) as writer:
        models.register(writer, name, body, **settings)
        return _describe(writer, models.get(writer, name))


@routes.add("GET /models/{name}", "read", example="/models/ratings")
def get_model(service: TheService, name: ModelName) -> answers.ModelInfo:
    """One model. It is `idle` while there is no data that it could learn from."""
    with service.database.read() as reader:
        described = _describe(reader, models.get(reader, name))
    service.models.refresh()
    return described


@routes.add(
    "POST /models/{name}/train", "admin", example="/models/small/train?wait=60", **STARTS_JOB
)
async def train_model(
    service: TheService, name: ModelName, query: Annotated[Waiting, Query()]
) -> Response:
    """Train a new version on all the data."""

    def enqueue(writer: Writer) -> Job:
        return jobs.enqueue_training(writer, models.get(writer, name).name, Priority.REQUESTED)

    return job_response(await start_job(service, enqueue, query.wait))


@routes.add(
    "POST /models/{name}/tune",
    "admin",
    example="/models/small/tune?wait=60",
    body={"trials": 5, "apply": True},
    **STARTS_JOB,
)
async def tune_model(
    service: TheService, name: ModelName, query: Annotated[Waiting, Query()], body: TuneRequest
) -> Response:
    """Search for better parameters on held-out rows."""

    def enqueue(writer: Writer) -> Job:
        return jobs.enqueue(writer, "tune", body.model_dump(), models.get(writer, name).name)

    return job_response(await start_job(service, enqueue, query.wait))


@routes.add("GET /models/{name}/versions", "read", example="/models/ratings/versions")
def list_versions(service: TheService, name: ModelName) -> list[answers.VersionInfo]:
    """The versions that are kept, newest first."""
    with service.database.read() as reader:
        model = models.get(reader, name)
        kept = versions.of_model(reader, model.key)
    service.models.refresh()
    return [_describe_version(version, model) for version in kept]


def _describe_version(version: versions.Version, model: ModelRow) -> Any:
    return {
        "version": version.number,
        "live": version.number == model.live_version,
        "algorithm": version.algorithm,
        "params": version.params,
        "created_at": iso_time(version.created_at),
        "cutoff": iso_time(version.cutoff_at),
        "revision": version.revision,
        **version.summary,
        "validation": version.validation,
        "held_back": version.held_back,
        "details": version.details,
    }


@routes.add(
    "POST /models/{name}/activate", "admin", example="/models/small/activate", body={"version": 1}
)
def activate_version(service: TheService, name: ModelName, body: Activation) -> answers.ModelInfo:
    """Serve this version, also one that was held back, and keep to it through later retrains."""
    with _changing_models(service) as writer:
        models.activate(writer, models.get(writer, name), body.version)
        return _describe(writer, models.get(writer, name))


@routes.add("DELETE /models/{name}", "admin", example="/models/small")
def delete_model(service: TheService, name: ModelName) -> answers.ModelInfo:
    """Delete a model with its versions, and cancel its jobs."""
    if name in (DEFAULT_RATING_MODEL, DEFAULT_RANKING_MODEL):
        raise ConflictError(
            f'{name} is a default model. To stop its training, set "retrain": "manual"'
        )
    with _changing_models(service) as writer:
        model = models.get(writer, name)
        described = _describe(writer, model)
        for job in jobs.open_jobs(writer):
            if job.model == name:
                jobs.cancel(writer, job)
        snapshots = models.remove(writer, model)
    service.shelf.remove(snapshots)
    return described
