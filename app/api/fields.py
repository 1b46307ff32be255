"""The values that many requests share."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainValidator, WithJsonSchema

from app import limits

_SHORT_NUMBER = 10 ** (limits.ID_LENGTH - 1)


class Strict(BaseModel):
    """A misspelt name is refused, never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("Text cannot hold a NUL character")
    return text


def _read_id(given: object) -> str:
    if type(given) is int and -_SHORT_NUMBER < given < _SHORT_NUMBER:
        return str(given)
    if type(given) is int or (type(given) is float and given.is_integer() and abs(given) < 2**53):
        given = str(int(given))
    if type(given) is not str:
        raise ValueError("Give text or a whole number")
    if not given or given.isspace():
        raise ValueError("It cannot be empty")
    if len(given) > limits.ID_LENGTH:
        raise ValueError(f"It has at most {limits.ID_LENGTH} characters")
    return _without_nul(given)


_ID_SCHEMA = {"type": ["string", "integer"], "minLength": 1, "maxLength": limits.ID_LENGTH}

Id = Annotated[str, PlainValidator(_read_id), WithJsonSchema(_ID_SCHEMA)]
Ids = Annotated[list[Id], Field(max_length=limits.BATCH_ROWS, fail_fast=True)]
Title = Annotated[str, Field(max_length=limits.TITLE_LENGTH), AfterValidator(_without_nul)]
# Strict, since `true` would pass as 1.
Amount = Annotated[float, Field(strict=True, ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]
EventValue = Annotated[float, Field(strict=True, ge=0, le=limits.MAGNITUDE)]
ModelName = Annotated[str, Field(pattern=r"^\w[\w.\-]*$", max_length=limits.MODEL_NAME_LENGTH)]
ListLength = Annotated[int, Field(ge=1, le=limits.LIST_LENGTH, description="The list's length.")]
Revision = Annotated[
    int | None, Field(ge=0, description="A write's revision, which the answer then reflects.")
]


class Waiting(Strict):
    wait: float = Field(
        0, ge=0, le=limits.WAIT_SECONDS, description="Seconds to wait for the job to end."
    )
