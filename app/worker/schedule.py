"""Deciding when a model whose data has changed trains again."""

import time
from dataclasses import dataclass

from cronsim import CronSim

from app.data.timestamps import MICROSECONDS, from_microseconds, now_microseconds
from app.db import jobs, models
from app.db.database import Database
from app.db.jobs import Priority
from app.db.models import ModelRow
from app.db.transaction import State, Writer
from app.models.registry import STAND_INS

LULL_SECONDS = 2
MOST_DELAY_SECONDS = 30
FIRST_DELAY_SECONDS = 5
# Under steady writes, automatic training takes one part in this many of the time.
_TIME_SHARE = 4
# After a lull it may run this far ahead of that share.
_ADVANCE_SECONDS = 240


def charge_training(writer: Writer, seconds: float) -> None:
    spent = int(seconds * MICROSECONDS)
    since = max(writer.state.rested_at, now_microseconds() - spent)
    writer.set_state(rested_at=since + _TIME_SHARE * spent)


@dataclass
class Staleness:
    """When this worker first, and last, saw a change that a model has not trained on."""

    first_seen: float
    last_seen: float
    revision: int


def is_due(model: ModelRow, state: State, stale: Staleness, now: float) -> bool:
    if isinstance(model.retrain, int | float):
        return now >= (model.attempted_at or 0) / MICROSECONDS + model.retrain
    if model.retrain == "manual":
        return False
    if model.retrain != "auto":
        since = from_microseconds(int(stale.first_seen * MICROSECONDS))
        return now >= next(CronSim(model.retrain, since)).timestamp()

    waited, rest = now - stale.first_seen, state.rested_at / MICROSECONDS - now
    is_first = model.outcome in (None, "idle")
    if state.imported >= stale.revision or now - stale.last_seen >= LULL_SECONDS:
        asked_for = max(state.imported, model.revision) > (model.attempted_revision or 0)
        if is_first or asked_for or rest <= _ADVANCE_SECONDS:
            return True
    return waited >= FIRST_DELAY_SECONDS if is_first else waited >= MOST_DELAY_SECONDS and rest <= 0


class Scheduler:
    def __init__(self, database: Database, auto_train: bool) -> None:
        self._database, self._auto_train = database, auto_train
        # By model and latest attempt, so that each attempt starts the clock again.
        self._stale: dict[tuple[int, int | None], Staleness] = {}

    def queue_due(self) -> None:
        now = time.time()
        with self._database.read() as reader:
            state, open_jobs = reader.state, jobs.open_jobs(reader)
            stale = [model for model in models.all_models(reader) if model.is_stale(state)]
        self._stale = {_key(model): self._observe(model, state, now) for model in stale}
        busy = {job.model for job in open_jobs if job.kind == "train"}
        importing = any(job.kind == "import" for job in open_jobs)
        due = [
            model
            for model in stale
            if model.name not in busy
            and (self._auto_train or model.retrain != "auto")
            and not (importing and now - self._stale[_key(model)].first_seen < MOST_DELAY_SECONDS)
            and is_due(model, state, self._stale[_key(model)], now)
        ]
        if due:
            with self._database.write() as writer:
                # Another worker may have got there first.
                busy = {job.model for job in jobs.open_jobs(writer) if job.kind == "train"}
                for model in due:
                    if model.name not in busy and models.find(writer, model.name) == model:
                        jobs.enqueue_training(writer, model.name, _priority(model))

    def _observe(self, model: ModelRow, state: State, now: float) -> Staleness:
        revision = model.inputs_changed(state)
        seen = self._stale.get(_key(model), Staleness(now, now, revision))
        return seen if seen.revision == revision else Staleness(seen.first_seen, now, revision)


def _key(model: ModelRow) -> tuple[int, int | None]:
    return model.key, model.attempted_at


def _priority(model: ModelRow) -> Priority:
    has_nothing = model.last_version == 0
    return Priority.STAND_IN if has_nothing and model.algorithm in STAND_INS else Priority.AUTOMATIC
