"""What the automatic models share: a budget of work, the memory check and the reuse of choices."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from app.data.interactions import Interactions
from app.models.registry import Spec

Effort = Annotated[
    float,
    Field(
        ge=0,
        le=10,
        description="How much work goes into the model, against the usual 1. It counts work, not "
        "seconds, so the same data gives the same model on any machine.",
    ),
]

# Choices stand until the data has grown or shrunk by this factor since they were made.
SIMILAR_SIZE = 1.5


class Choices(BaseModel):
    """What a fit chose. A subclass adds the choices; its JSON form is part of the details."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    chosen_on_rows: int = Field(ge=1)
    chosen_with_times: bool

    @classmethod
    def recall(cls, earlier: Mapping[str, JsonValue], data: Interactions) -> Self | None:
        """The choices in an earlier version's details, if they are readable and still apply."""
        try:
            choices = cls.model_validate(earlier)
        except ValidationError:
            return None
        alike = 1 / SIMILAR_SIZE <= len(data) / choices.chosen_on_rows <= SIMILAR_SIZE
        return choices if alike and choices.chosen_with_times == data.has_times else None


def any_now_fits(needs: Iterable[float | None], free: float) -> bool:
    """Whether something that was dropped for needing so many bytes deserves another look.

    The needs are those of that time. Measured anew, a member could fit in each validation, which
    has fewer rows, and be dropped again in each final fit.
    """
    return any(needed is not None and needed <= free for needed in needs)


def lack_of_memory(spec: Spec, data: Interactions, free: float) -> str | None:
    return spec.definition.lack_of_memory(data, spec.parsed, free)
