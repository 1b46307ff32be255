"""The base of every algorithm's parameters, and the ones that algorithms share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.limits import EVENT_TYPES, ID_LENGTH


def search(low: float, high: float, *, log: bool = True) -> dict[str, Any]:
    """A field's `json_schema_extra`: the range in which better values are worth looking for."""
    return {"search": {"low": low, "high": high, "log": log}}


Factors = Annotated[
    int,
    Field(
        ge=1,
        le=1024,
        description="How many numbers describe each user and item.",
        json_schema_extra=search(16, 256),
    ),
]
Epochs = Annotated[
    int,
    Field(ge=1, le=10_000, description="Passes over the data.", json_schema_extra=search(5, 60)),
]
EventWeights = dict[
    Annotated[str, Field(min_length=1, max_length=ID_LENGTH)], Annotated[float, Field(ge=0, le=1e6)]
]


class Params(BaseModel):
    """Every field has a description, bounds and a default. A default of None follows the data."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**32, description="The same seed and data give the same model.")


class RankingParams(Params):
    """An algorithm whose parameters derive from these ranks; any other predicts ratings."""

    event_weights: EventWeights = Field(
        default={},
        max_length=EVENT_TYPES,
        description="Weights by event type, in place of the service's. `rating` stands for "
        'ratings and `*` for all that is not listed: {"purchase": 1, "*": 0} learns from '
        "purchases alone.",
    )

    @field_validator("event_weights")
    @classmethod
    def _lower_case(cls, weights: dict[str, float]) -> dict[str, float]:
        """Event types are stored in lower case."""
        return {name.lower(): weight for name, weight in weights.items()}
