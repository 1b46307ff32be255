"""Registered models."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import delete, insert, select, update

from app.data.timestamps import now_microseconds
from app.db import versions
from app.db.tables import models
from app.db.transaction import Reader, State, Writer
from app.errors import NotFoundError
from app.models.registry import Spec, algorithm

DEFAULT_RATING_MODEL, DEFAULT_RANKING_MODEL = "ratings", "ranking"

_ALL = select(models).order_by(models.c.key)

Outcome = Literal["trained", "idle", "failed", "cancelled"]


@dataclass(frozen=True)
class ModelRow:
    key: int
    name: str
    algorithm: str
    params: dict[str, Any]
    retrain: str | float
    validates: bool
    revision: int  # when its spec last changed
    last_version: int
    live_version: int | None
    pinned_version: int | None
    # The latest training, whether or not it gave a version.
    attempted_revision: int | None
    attempted_at: int | None
    outcome: Outcome | None
    error: str | None

    @property
    def spec(self) -> Spec:
        return Spec(algorithm=self.algorithm, params=self.params)

    def inputs_changed(self, state: State) -> int:
        """The last revision that changed what this model learns from, or 0 if there is nothing."""
        data = state.ratings_changed
        if algorithm(self.algorithm).task == "ranking":
            data = max(data, state.events_changed)
            data = data and max(data, state.types_changed)
        return data and max(data, self.revision)

    def is_stale(self, state: State) -> bool:
        return self.inputs_changed(state) > (self.attempted_revision or 0)


def all_models(reader: Reader) -> list[ModelRow]:
    return list(reader.rows(ModelRow, _ALL))


def find(reader: Reader, name: str) -> ModelRow | None:
    return next(reader.rows(ModelRow, select(models).where(models.c.name == name)), None)


def get(reader: Reader, name: str) -> ModelRow:
    if model := find(reader, name):
        return model
    raise unknown_model(name)


def unknown_model(name: str) -> NotFoundError:
    return NotFoundError(f"model: There is none named {name!r}. GET /models lists them")


def register(writer: Writer, name: str, spec: Spec, **settings: Any) -> None:
    """Add a model or change it. Its `retrain` and `validates` stay as they are unless given."""
    values = {"algorithm": spec.algorithm, "params": spec.params, **settings}
    model = find(writer, name)
    if model is None or (model.algorithm, model.params) != (spec.algorithm, spec.params):
        values["revision"] = writer.revision
    if model is None:
        defaults = {"key": writer.take("model"), "name": name, "retrain": "auto", "validates": True}
        writer.connection.execute(insert(models), defaults | values)
        writer.touch("models")
    else:
        _change(writer, model, **values)


def remove(writer: Writer, model: ModelRow) -> list[str]:
    """Delete a model with its versions, and return their snapshots."""
    snapshots = versions.remove(writer, versions.of_model(writer, model.key))
    writer.connection.execute(delete(models).where(models.c.key == model.key))
    writer.touch("models")
    return snapshots


def activate(writer: Writer, model: ModelRow, number: int | None) -> None:
    """Pin a version, or follow the newest that was not held back."""
    stored = versions.of_model(writer, model.key)
    if number is None:
        passed = (version.number for version in stored if not version.held_back)
        _change(writer, model, pinned_version=None, live_version=next(passed, None))
        return
    chosen = next((version for version in stored if version.number == number), None)
    if chosen is None:
        kept = ", ".join(str(version.number) for version in stored) or "none"
        raise NotFoundError(f"version: {model.name} has no version {number}. It has: {kept}")
    versions.release(writer, chosen)
    _change(writer, model, pinned_version=number, live_version=number)


def publish(writer: Writer, model: ModelRow, version: versions.Version) -> bool:
    """Record the model's next version, and return whether it goes live."""
    versions.add(writer, version)
    live = model.pinned_version is None and not version.held_back
    serving = version.number if live else model.live_version
    _change(writer, model, last_version=version.number, live_version=serving)
    return live


def record_attempt(
    writer: Writer, model: ModelRow, revision: int, outcome: Outcome, error: str | None = None
) -> None:
    attempt = {"attempted_revision": revision, "attempted_at": now_microseconds()}
    _change(writer, model, **attempt, outcome=outcome, error=error)


def _change(writer: Writer, model: ModelRow, **values: Any) -> None:
    writer.connection.execute(update(models).where(models.c.key == model.key), values)
    writer.touch("models")
