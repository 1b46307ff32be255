"""Ratings and events: their fields, their summary and their batches."""

from app import limits
from app.data.batches import DEFAULT_EVENT_TYPE, EventBatch, RatingBatch
from app.data.timestamps import DAY, MICROSECONDS, now_microseconds
from app.errors import InvalidInputError
from app.files.batching import Batching
from app.files.checking import CheckedRows
from app.files.fields.field import Field, complaint
from app.files.fields.ids import id_field
from app.files.fields.numbers import number_field
from app.files.fields.times import time_field
from app.files.findings import FeedbackSummary, describe_findings
from app.files.options import ImportOptions
from app.files.table import Column, Table
from app.files.workspace import Workspace, literal

Scale = tuple[float, float]

# A local time with no zone can run up to a day ahead of UTC.
_FUTURE_MICROSECONDS = DAY * MICROSECONDS

# The item and the type already tell events apart. The user may not, once two have been merged.
# Stored events keep these ids: a change here would make a second import count them twice.
_DERIVED_ID = """left(md5(printf('%s %.17g %s %d', "user", value,
    coalesce("timestamp"::VARCHAR, ''),
    row_number() OVER (PARTITION BY "user", item, type, value, "timestamp", id ORDER BY position)
)), 16)"""


def feedback_fields(
    workspace: Workspace,
    table: Table,
    columns: dict[str, Column],
    options: ImportOptions,
    scale: Scale | None,
) -> list[Field]:
    fields = [id_field(workspace, table, columns[name], name) for name in ("user", "item")]
    if options.kind == "events":
        fields += _event_fields(workspace, table, columns, options)
    else:
        rating = number_field(workspace, table, columns["rating"], "rating", options)
        if scale:
            low, high = scale
            cause = complaint(
                "rating", columns["rating"], f"is outside the scale {low:g}..{high:g}"
            )
            rating.checks.append((f"rating NOT BETWEEN {low:.17e} AND {high:.17e}", cause))
        fields.append(rating)
    if "timestamp" in columns:
        return [*fields, time_field(workspace, table, columns["timestamp"], options)]
    return [*fields, Field("timestamp", "NULL::BIGINT", [])]


def _event_fields(
    workspace: Workspace, table: Table, columns: dict[str, Column], options: ImportOptions
) -> list[Field]:
    def optional_id(name: str, default: str) -> Field:
        if name not in columns:
            return Field(name, default, [])
        given = id_field(workspace, table, columns[name], name, required=False)
        return Field(name, f"coalesce({given.value}, {default})", given.checks, given.notes)

    value = Field("value", "1::DOUBLE", [])
    if "value" in columns:
        value = number_field(workspace, table, columns["value"], "value", options, default=1)
        value.checks.append(("value < 0", complaint("value", columns["value"], "is negative")))
    event_type = optional_id("type", literal(options.event_type or DEFAULT_EVENT_TYPE))
    return [event_type, value, optional_id("id", "NULL::VARCHAR")]


def _check_event_types(rows: CheckedRows) -> None:
    (types,) = rows.workspace.row(f"SELECT count(DISTINCT type) FROM {rows.accepted}")
    if types > limits.EVENT_TYPES:
        raise InvalidInputError(
            f"The file has {types:,} event types, past the limit of {limits.EVENT_TYPES:,}. "
            "Choose another column with type_column=, or none with type_column=none."
        )


class Feedback:
    """Accepted ratings or events, by user and then by item, so that writes touch few pages."""

    def __init__(self, rows: CheckedRows, *, events: bool) -> None:
        self._workspace = rows.workspace
        self._events = events
        if events:
            _check_event_types(rows)
        own = f"value, type, coalesce(id, {_DERIVED_ID}) AS id" if events else "rating AS value"
        query = f"""
            SELECT "user", item, "timestamp", position, {own} FROM {rows.accepted}
            ORDER BY "user", item, position
        """
        self._sorted = rows.workspace.store(query, lasting=True)
        self._batching = Batching(rows.workspace, self._sorted, '"user", item')

    def findings(self) -> list[str]:
        return describe_findings(self._summarise())

    def _summarise(self) -> FeedbackSummary:
        horizon = now_microseconds() + _FUTURE_MICROSECONDS
        rows, users, duplicates, future = self._workspace.row(f"""
            SELECT count(*), count(*) FILTER (same_user IS NOT true),
                count(*) FILTER (same_user AND same_item), count(*) FILTER ("timestamp" > {horizon})
            FROM (SELECT "user" = lag("user") OVER () AS same_user,
                item = lag(item) OVER () AS same_item, "timestamp" FROM {self._sorted})
        """)
        if self._events:
            return FeedbackSummary(rows, users, future_timestamps=future)
        # Rounding bounds the histogram of ratings that are real numbers.
        counts = self._workspace.rows(f"""
            SELECT printf('%.4g', value)::DOUBLE AS rating, sum(rows)
            FROM (SELECT value, count(*) AS rows FROM {self._sorted} GROUP BY value) GROUP BY rating
        """)
        return FeedbackSummary(rows, users, dict(counts), future, duplicates)

    def batch(self, start: int, stop: int) -> RatingBatch:
        wanted = self._batching.condition(start, stop)
        columns = self._workspace.columns(f"""
            SELECT "user", item, value, "timestamp", position {", type, id" * self._events}
            FROM {self._sorted} WHERE {wanted}
        """)
        return EventBatch(*columns) if self._events else RatingBatch(*columns)
