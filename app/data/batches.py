"""Checked rows on their way into the database, from a request or a file, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from pydantic import JsonValue

Kind = Literal["ratings", "events", "items"]

DEFAULT_EVENT_TYPE = "event"


@dataclass(frozen=True)
class RatingBatch:
    """Rows in any order, except that the rows of one pair come as they were received."""

    users: Sequence[str]
    items: Sequence[str]
    values: Sequence[float]
    timestamps: Sequence[int | None]  # Unix microseconds
    positions: Sequence[int]  # each row's place in its request or file, from 0


@dataclass(frozen=True)
class EventBatch(RatingBatch):
    types: Sequence[str]
    ids: Sequence[str | None]


class ItemChange(TypedDict):
    """Only the given fields and property keys change; None removes one."""

    item: str
    title: NotRequired[str | None]
    categories: NotRequired[list[str] | None]
    available: NotRequired[bool | None]
    properties: NotRequired[dict[str, JsonValue] | None]


Batch = RatingBatch | EventBatch | list[ItemChange]
