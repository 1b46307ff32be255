"""The job that makes a model's next version."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace

from app.data.storable import stored_bytes
from app.data.timestamps import now_microseconds
from app.db import jobs, models, versions
from app.db.jobs import Job, Priority
from app.db.leases import LeaseLostError
from app.db.models import ModelRow
from app.db.transaction import State, Writer
from app.db.versions import Version
from app.errors import DiskFullError, NoDataError, NotFoundError, SnapshotError
from app.evaluation.probe import Probe
from app.evaluation.validation import validate
from app.models.losses import recorded_losses
from app.models.recommender import train
from app.models.registry import STAND_INS, Spec, algorithm
from app.snapshots.trained import Trained
from app.worker.running import CancelledError, RunningJob
from app.worker.schedule import charge_training
from app.worker.workshop import Workshop


@dataclass(frozen=True)
class _Order:
    """What to train, as it stood at the revision of the data."""

    model: ModelRow
    spec: Spec
    stand_in: bool
    kept: list[Version]
    state: State
    read_at: int


def run_training(shop: Workshop, running: RunningJob) -> None:
    started = time.perf_counter()
    with shop.settled(running) as reader:
        model = models.get(reader, str(running.job.model))
        stand_in = running.job.priority == Priority.STAND_IN and model.algorithm in STAND_INS
        spec = _stand_in_for(model) if stand_in else model.spec
        kept = versions.of_model(reader, model.key)
        order = _Order(model, spec, stand_in, kept, reader.state, now_microseconds())
    try:
        version = _make_version(shop, running, order, started)
    except NoDataError as idle:
        with running.write() as writer:
            models.record_attempt(writer, _current(writer, model), order.state.revision, "idle")
            result = {"version": None, "live": False, "rows": 0, "idle": str(idle)}
            jobs.succeed(writer, running.job, result)
        return

    try:
        with running.write() as writer:
            outdated = _publish(writer, running.job, order, version, shop.settings.keep_versions)
            if running.job.priority == Priority.AUTOMATIC:
                charge_training(writer, time.perf_counter() - started)
    except (CancelledError, DiskFullError, LeaseLostError, NotFoundError):
        # After any other failure the commit may have happened, so the sweep decides.
        shop.shelf.remove([version.snapshot])
        raise
    shop.shelf.remove(outdated)


def _make_version(shop: Workshop, running: RunningJob, order: _Order, started: float) -> Version:
    rows, rules = shop.data()
    spec, loaded = order.spec, time.perf_counter()
    alike = (v for v in order.kept if (v.algorithm, v.params) == (spec.algorithm, spec.params))
    earlier = next((version.details for version in alike if not version.held_back), {})
    context = replace(shop.context(running), earlier=earlier)

    validation = None
    if order.model.validates:
        validation = validate(spec, rows, rules, context.part(0, 0.6), _live_probe(shop, order))
        context = context.part(0.6, 1)
    if validation is not None:
        context = replace(context, earlier=validation.details)
    validated = time.perf_counter()
    with recorded_losses() as losses:
        recommender = train(spec, rows, rules, context)
    summary = {
        "fit_seconds": time.perf_counter() - validated,
        "load_seconds": loaded - started,
        "rows": recommender.rows,
        "users": len(recommender.users),
        "items": len(recommender.items),
        "snapshot_bytes": stored_bytes(recommender),
    }
    return Version(
        model_key=order.model.key,
        number=0,
        algorithm=spec.algorithm,
        params=spec.params,
        stand_in=order.stand_in,
        snapshot=shop.shelf.add(Trained(recommender, validation.probe if validation else None)),
        revision=order.state.revision,
        last_arrival=order.state.last_arrival,
        cutoff_at=order.read_at,
        created_at=now_microseconds(),
        summary=summary,
        details=recommender.model.details() | ({"training_loss": losses} if losses else {}),
        validation=validation.report.flat() if validation else None,
        held_back=validation.held_back if validation else None,
    )


def _stand_in_for(model: ModelRow) -> Spec:
    name = STAND_INS[model.algorithm]
    shared = model.params.keys() & algorithm(name).params.model_fields.keys()
    return Spec(algorithm=name, params={key: model.params[key] for key in shared})


def _live_probe(shop: Workshop, order: _Order) -> Probe | None:
    """What the new version must match. Choosing another algorithm is never second-guessed."""
    spec = order.spec
    for version in order.kept:
        stood_in = version.stand_in and version.algorithm == STAND_INS.get(spec.algorithm)
        comparable = stood_in or version.algorithm == spec.algorithm
        if version.number == order.model.live_version and comparable:
            with suppress(SnapshotError):
                return shop.shelf.load(version.snapshot).probe
    return None


def _current(writer: Writer, model: ModelRow) -> ModelRow:
    found = models.find(writer, model.name)
    if found is None or found.key != model.key:
        raise NotFoundError(f"The model {model.name} was deleted while it trained")
    return found


def _publish(writer: Writer, job: Job, order: _Order, version: Version, keep: int) -> list[str]:
    """Record the version and end the job. Return the snapshots that are no longer needed."""
    model = _current(writer, order.model)
    version = replace(version, number=model.last_version + 1)
    live = models.publish(writer, model, version)
    # After a stand-in, the model itself is still due.
    if not order.stand_in:
        models.record_attempt(writer, model, version.revision, "trained")
    result = {
        "version": version.number,
        "live": live,
        "held_back": version.held_back,
        "algorithm": version.algorithm,
        **version.summary,
        "validation": version.validation,
    }
    jobs.succeed(writer, job, result)
    older = versions.of_model(writer, model.key)[keep:]
    return versions.remove(
        writer, (old for old in older if live or old.number != model.live_version)
    )
