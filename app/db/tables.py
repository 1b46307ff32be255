"""The schema. Times are Unix microseconds. Users' ids are in `users` and nowhere else."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

_Json = JSON(none_as_null=True)


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _key(name: str = "key") -> Column[int]:
    """Keys come from the counters in `state`, so that none is ever used twice."""
    return Column(name, Integer, primary_key=True, autoincrement=False)


def _revision() -> Column[int]:
    return _required("revision", BigInteger, index=True)


# One row; `db.transaction.State` explains its columns.
state = Table(
    "state",
    metadata,
    _key(),
    *(
        _required(name, BigInteger, server_default="0")
        for name in (
            "revision",
            "pruned",
            "imported",
            "rested_at",
            "checkpoint_revision",
            "last_user",
            "last_item",
            "last_arrival",
            "last_model",
            "last_job",
            "users_changed",
            "items_changed",
            "types_changed",
            "ratings_changed",
            "events_changed",
            "tombstones_changed",
            "models_changed",
            "keys_changed",
        )
    ),
    Column("checkpoint", Text),
)

users = Table(
    "users",
    metadata,
    _key(),
    _required("id", Text, unique=True),
    # The key that this id stands for: its own, unless it was merged into another.
    _required("account", Integer, index=True),
    _revision(),
)

items = Table(
    "items",
    metadata,
    _key(),
    _required("id", Text, unique=True),
    Column("title", Text),
    Column("categories", _Json),
    Column("available", Boolean),
    Column("properties", _Json),
    _revision(),
)

event_types = Table(
    "event_types",
    metadata,
    _key(),
    _required("name", Text, unique=True),
    _required("weight", Double),
    Column("hide_days", Double),
    _required("min_value", Double),
)

# Feedback has no foreign keys and no index by item, both of which would slow every import.
ratings = Table(
    "ratings",
    metadata,
    _key("user_key"),
    _key("item_key"),
    _required("value", Double),
    Column("occurred_at", BigInteger),
    _required("arrival", BigInteger),
    _revision(),
    sqlite_with_rowid=False,
)

events = Table(
    "events",
    metadata,
    _key("user_key"),
    _key("item_key"),
    _key("type_key"),
    Column("event_id", Text, primary_key=True),
    _required("value", Double),
    Column("occurred_at", BigInteger),
    _required("arrival", BigInteger),
    _revision(),
    sqlite_with_rowid=False,
)

# A removed rating or event; or, with the other key 0, a removed user or item.
tombstones = Table(
    "tombstones",
    metadata,
    _required("user_key", Integer),
    _required("item_key", Integer),
    _required("type_key", Integer),
    _required("arrival", BigInteger),
    _revision(),
)

models = Table(
    "models",
    metadata,
    _key(),
    _required("name", Text, unique=True),
    _required("algorithm", Text),
    _required("params", _Json),
    _required("retrain", _Json),
    _required("validates", Boolean),
    _required("revision", BigInteger),
    _required("last_version", Integer, server_default="0"),
    Column("live_version", Integer),
    Column("pinned_version", Integer),
    Column("attempted_revision", BigInteger),
    Column("attempted_at", BigInteger),
    Column("outcome", Text),
    Column("error", Text),
)

versions = Table(
    "versions",
    metadata,
    Column("model_key", Integer, ForeignKey("models.key"), primary_key=True, autoincrement=False),
    _key("number"),
    _required("algorithm", Text),
    _required("params", _Json),
    _required("stand_in", Boolean),
    _required("snapshot", Text),
    _required("revision", BigInteger),
    _required("last_arrival", BigInteger),
    _required("cutoff_at", BigInteger),
    _required("created_at", BigInteger),
    _required("summary", _Json),
    _required("details", _Json),
    Column("validation", _Json),
    Column("held_back", Text),
)

jobs = Table(
    "jobs",
    metadata,
    _key("id"),
    _required("kind", Text),
    Column("model", Text),
    _required("priority", Integer),
    _required("status", Text, index=True),
    _required("payload", _Json),
    _required("progress", Double, server_default="0"),
    Column("result", _Json),
    Column("error", Text),
    Column("resume_from", _Json),
    _required("attempt", Integer, server_default="0"),
    _required("crashes", Integer, server_default="0"),
    _required("cancelling", Boolean),
    Column("leased_until", BigInteger),
    _required("created_at", BigInteger),
    Column("started_at", BigInteger),
    Column("finished_at", BigInteger),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    _required("digest", Text, unique=True),
    _required("name", Text),
    _required("scope", Text),
    _required("created_at", BigInteger),
)
