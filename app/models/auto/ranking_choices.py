"""What auto_ranking chose and why: shown as a version's details, and read back by the next fit."""

from typing import Annotated

from pydantic import Field, field_validator

from app.models.auto.choices import Choices
from app.models.blends.pauses import PAUSES
from app.models.registry import Spec


class Considered(Spec):
    role: str
    trials: int = 0
    ndcg: float | None = None  # alone, on the held-out rows


class Member(Considered):
    weights: dict[str, Annotated[float, Field(ge=0, le=1)]]

    @field_validator("weights")
    @classmethod
    def _check_pauses(cls, weights: dict[str, float]) -> dict[str, float]:
        if set(weights) != set(PAUSES):
            raise ValueError(f"Give a weight for each of {', '.join(PAUSES)}")
        return weights


class Dropped(Considered):
    reason: str
    needed_bytes: float | None = None  # if it lacked them; with the candidates kept before it


class RankingChoices(Choices):
    members: list[Member] = Field(min_length=1)
    dropped: list[Dropped]
    judged_users: dict[str, int]  # by pause
    ndcg: float | None
