"""Ratings, events and items as requests carry them."""

import json
import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, NotRequired, TypeVar

from pydantic import (
    AfterValidator,
    Field,
    GetJsonSchemaHandler,
    RootModel,
    StrictBool,
    model_validator,
    with_config,
)
from pydantic_core import CoreSchema
from typing_extensions import TypedDict

from app import limits
from app.api.fields import Amount, EventValue, Id, Strict, Title
from app.data.batches import DEFAULT_EVENT_TYPE, EventBatch, RatingBatch
from app.data.timestamps import Timestamp, now_microseconds, to_microseconds
from app.errors import InvalidInputError

_Row = TypeVar("_Row")

strict = with_config(Strict.model_config)


def _depth(value: Any) -> int:
    members = value.values() if isinstance(value, dict) else value
    return 1 + max(map(_depth, members), default=0) if isinstance(value, dict | list) else 0


def _check_properties(properties: dict[str, Any]) -> dict[str, Any]:
    try:
        text = json.dumps(properties, allow_nan=False)
    except ValueError:
        raise ValueError("Numbers must be finite") from None
    if len(text) > limits.PROPERTY_BYTES:
        raise ValueError(f"An item's properties take at most {limits.PROPERTY_BYTES:,} bytes")
    if _depth(properties) > limits.PROPERTY_DEPTH:
        raise ValueError(f"Properties nest at most {limits.PROPERTY_DEPTH} deep")
    if "\\u0000" in text.replace("\\\\", ""):
        raise ValueError("Text cannot hold a NUL character")
    return properties


Properties = Annotated[
    dict[Id, Any], Field(max_length=limits.PROPERTIES_PER_ITEM), AfterValidator(_check_properties)
]


@strict
class PairRow(TypedDict):
    user: Id
    item: Id
    timestamp: NotRequired[Timestamp | None]


@strict
class RatingRow(PairRow):
    rating: Amount


@strict
class EventRow(PairRow):
    type: NotRequired[Id | None]
    value: NotRequired[EventValue | None]
    id: NotRequired[Id | None]


@strict
class ItemRow(TypedDict):
    """Only the given fields and property keys change, and null removes one."""

    item: Id
    title: NotRequired[Title | None]
    categories: NotRequired[
        Annotated[list[Id], Field(max_length=limits.CATEGORIES_PER_ITEM)] | None
    ]
    available: NotRequired[StrictBool | None]
    properties: NotRequired[Properties | None]


@strict
class HistoryRow(TypedDict):
    """A rating if it has one, and else an event."""

    item: Id
    rating: NotRequired[Amount | None]
    type: NotRequired[Id | None]
    value: NotRequired[EventValue | None]
    timestamp: NotRequired[Timestamp | None]


@strict
class HeldOutRow(HistoryRow):
    user: Id


Rows = Annotated[list[_Row], Field(max_length=limits.BATCH_ROWS, fail_fast=True)]


class OneOrMany(RootModel[Rows[_Row]], Generic[_Row]):
    """A list of rows, or one row by itself."""

    @model_validator(mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        return [given] if isinstance(given, dict) else given

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, describe: GetJsonSchemaHandler, /
    ) -> dict[str, Any]:
        rows = describe.resolve_ref_schema(describe(core_schema))
        return {"anyOf": [rows["items"], rows]}


def check_scale(rows: Sequence[Any], scale: tuple[float, float] | None, field: str = "") -> None:
    if scale is not None:
        low, high = scale
        for number, row in enumerate(rows):
            if (rating := row.get("rating")) is not None and not low <= rating <= high:
                raise InvalidInputError(
                    f"{field}[{number}].rating: {rating:g} is outside the scale {low:g}..{high:g}"
                )


def seconds(instant: datetime | None, now: float) -> float:
    return now if instant is None else instant.timestamp()


def event_value(row: EventRow | HistoryRow) -> float:
    return 1.0 if (value := row.get("value")) is None else value


def rating_batch(rows: list[RatingRow]) -> RatingBatch:
    return RatingBatch(**_pair_columns(rows), values=[row["rating"] for row in rows])


def event_batch(rows: list[EventRow]) -> EventBatch:
    # With an id, any event can be deleted by itself, and an export imports again as it was.
    prefix = secrets.token_hex(8)
    return EventBatch(
        **_pair_columns(rows),
        values=[event_value(row) for row in rows],
        types=[row.get("type") or DEFAULT_EVENT_TYPE for row in rows],
        ids=[row.get("id") or f"e{prefix}-{number}" for number, row in enumerate(rows)],
    )


def _pair_columns(rows: Sequence[PairRow]) -> dict[str, Any]:
    now = now_microseconds()
    instants = (row.get("timestamp") for row in rows)
    return {
        "users": [row["user"] for row in rows],
        "items": [row["item"] for row in rows],
        "timestamps": [
            now if instant is None else to_microseconds(instant) for instant in instants
        ],
        "positions": range(len(rows)),
    }
