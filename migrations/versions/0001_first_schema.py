"""The first schema, with the usual event types and the two default models."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

EVENT_TYPES = [
    ("view", 1, 0),
    ("click", 1, 0),
    ("cart", 3, 0),
    ("purchase", 10, None),
    ("dismiss", 0, None),
]
MODELS = [("ratings", "auto_rating"), ("ranking", "auto_ranking")]


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest"),
    )
    event_types = op.create_table(
        "event_types",
        sa.Column("key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.Column("hide_days", sa.Double(), nullable=True),
        sa.Column("min_value", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "events",
        sa.Column("user_key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("item_key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("type_key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("occurred_at", sa.BigInteger(), nullable=True),
        sa.Column("arrival", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("user_key", "item_key", "type_key", "event_id"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_events_revision", "events", ["revision"])
    op.create_table(
        "items",
        sa.Column("key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("categories", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("available", sa.Boolean(), nullable=True),
        sa.Column("properties", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("ix_items_revision", "items", ["revision"])
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=True),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("payload", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("progress", sa.Double(), server_default="0", nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("resume_from", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("attempt", sa.Integer(), server_default="0", nullable=False),
        sa.Column("crashes", sa.Integer(), server_default="0", nullable=False),
        sa.Column("cancelling", sa.Boolean(), nullable=False),
        sa.Column("leased_until", sa.BigInteger(), nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=True),
        sa.Column("finished_at", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_jobs_status", "jobs", ["status"])
    models = op.create_table(
        "models",
        sa.Column("key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("algorithm", sa.Text(), nullable=False),
        sa.Column("params", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("retrain", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("validates", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("last_version", sa.Integer(), server_default="0", nullable=False),
        sa.Column("live_version", sa.Integer(), nullable=True),
        sa.Column("pinned_version", sa.Integer(), nullable=True),
        sa.Column("attempted_revision", sa.BigInteger(), nullable=True),
        sa.Column("attempted_at", sa.BigInteger(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "ratings",
        sa.Column("user_key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("item_key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("occurred_at", sa.BigInteger(), nullable=True),
        sa.Column("arrival", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("user_key", "item_key"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_ratings_revision", "ratings", ["revision"])
    state = op.create_table(
        "state",
        sa.Column("key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("revision", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("pruned", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("imported", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("rested_at", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("checkpoint_revision", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_user", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_item", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_arrival", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_model", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_job", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("users_changed", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("items_changed", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("types_changed", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("ratings_changed", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("events_changed", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("tombstones_changed", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("models_changed", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("keys_changed", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("checkpoint", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "tombstones",
        sa.Column("user_key", sa.Integer(), nullable=False),
        sa.Column("item_key", sa.Integer(), nullable=False),
        sa.Column("type_key", sa.Integer(), nullable=False),
        sa.Column("arrival", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
    )
    op.create_index("ix_tombstones_revision", "tombstones", ["revision"])
    op.create_table(
        "users",
        sa.Column("key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("account", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("ix_users_account", "users", ["account"])
    op.create_index("ix_users_revision", "users", ["revision"])
    op.create_table(
        "versions",
        sa.Column("model_key", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("algorithm", sa.Text(), nullable=False),
        sa.Column("params", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("stand_in", sa.Boolean(), nullable=False),
        sa.Column("snapshot", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("last_arrival", sa.BigInteger(), nullable=False),
        sa.Column("cutoff_at", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("summary", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("details", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("validation", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("held_back", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["model_key"],
            ["models.key"],
        ),
        sa.PrimaryKeyConstraint("model_key", "number"),
    )

    op.bulk_insert(state, [{"key": 1, "last_model": len(MODELS)}])
    op.bulk_insert(
        event_types,
        [
            {"key": key, "name": name, "weight": weight, "hide_days": hide_days, "min_value": 0}
            for key, (name, weight, hide_days) in enumerate(EVENT_TYPES, 1)
        ],
    )
    defaults = {"params": {}, "retrain": "auto", "validates": True, "revision": 0}
    op.bulk_insert(
        models,
        [
            {"key": key, "name": name, "algorithm": algorithm, **defaults}
            for key, (name, algorithm) in enumerate(MODELS, 1)
        ],
    )
