"""Instants: Unix microseconds in SQL, Unix seconds in arrays, ISO 8601 on the wire."""

import re
import time
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from app.limits import EARLIEST_TIME, LATEST_TIME

HOUR, DAY = 3_600, 86_400
MICROSECONDS = 1_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Writing a zone takes longer than writing all the rest.
_ZONELESS_EPOCH = _EPOCH.replace(tzinfo=None)
_MICROSECOND = timedelta(microseconds=1)
# In a query string, the + of an offset arrives as a space unless it was escaped.
_SPACE_FOR_PLUS = re.compile(r"(?<=:\d\d)(\.\d+)? (?=\d\d:?\d\d$)")


def _read_instant(value: object, parse: ValidatorFunctionWrapHandler) -> datetime:
    if isinstance(value, str):
        value = _SPACE_FOR_PLUS.sub(r"\1+", value.strip())
    try:
        instant: datetime = parse(value)
    except ValidationError:
        raise ValueError(
            "Give ISO 8601, such as 2024-05-01T12:00:00Z, or Unix seconds or milliseconds"
        ) from None
    if instant.tzinfo is None:
        instant = instant.replace(tzinfo=UTC)
    if not EARLIEST_TIME <= instant < LATEST_TIME:
        raise ValueError(f"Give a time between {EARLIEST_TIME.year} and {LATEST_TIME.year}")
    return instant


Timestamp = Annotated[
    datetime, WrapValidator(_read_instant, json_schema_input_type=datetime | float)
]


def to_microseconds(instant: datetime) -> int:
    return (instant - _EPOCH) // _MICROSECOND


def from_microseconds(microseconds: int) -> datetime:
    return _EPOCH + _MICROSECOND * microseconds


def now_microseconds() -> int:
    return time.time_ns() // 1_000


def iso_time(microseconds: int) -> str:
    return f"{(_ZONELESS_EPOCH + _MICROSECOND * microseconds).isoformat()}Z"


def optional_iso_time(microseconds: int | None) -> str | None:
    return None if microseconds is None else iso_time(microseconds)
