"""The ways to ask for a list of items. They all take the same rules."""

from typing import Annotated, NotRequired, Self

from pydantic import BeforeValidator, Field, Json, model_validator
from typing_extensions import TypedDict

from app import limits
from app.api.fields import Id, Ids, ListLength, ModelName, Revision, Strict
from app.api.rows import HistoryRow, Rows, strict
from app.db.models import DEFAULT_RANKING_MODEL
from app.serving.filters import BOUNDED_FILTER, CATEGORY, Condition, GivenCondition
from app.serving.listing import ListRules

Conditions = Annotated[dict[Id, GivenCondition], Field(max_length=limits.FILTER_CONDITIONS)]


def _listed(given: object) -> object:
    return given if isinstance(given, list) else [given]


_Categories = Annotated[
    list[Id],
    Field(max_length=limits.FILTER_VALUES),
    BeforeValidator(_listed, json_schema_input_type=list[Id] | Id),
]


class _Rules(Strict):
    model: ModelName = DEFAULT_RANKING_MODEL
    revision: Revision = None
    n: ListLength = 10
    offset: int = Field(0, ge=0, le=limits.BATCH_ITEMS, description="Items to skip, for paging.")
    category: _Categories = Field(default_factory=list, description="Any of these.")
    exclude: Ids = Field(default_factory=list, description="Items to leave out.")
    include_seen: bool = Field(False, description="Also list what was rated or bought.")
    min_support: int | None = Field(
        None, ge=0, lt=2**53, description="List only items with this many ratings or likes."
    )
    with_rating: bool = Field(False, description="Add each item's predicted rating.")
    min_rating: float | None = Field(None, description="Drop items predicted below this.")

    def _rules(self, given: Conditions | None, candidates: list[str] | None = None) -> ListRules:
        conditions = tuple(given.items()) if given else ()
        if self.category:
            conditions += ((CATEGORY, Condition.model_validate({"in": self.category})),)
        return ListRules(
            n=self.n,
            offset=self.offset,
            conditions=conditions,
            candidates=candidates,
            exclude=self.exclude,
            include_seen=self.include_seen,
            min_support=self.min_support,
            with_rating=self.with_rating,
            min_rating=self.min_rating,
        )


class ListQuery(_Rules):
    filter: Annotated[Conditions, Json] | None = Field(
        None, description="As in POST /topn, written as JSON."
    )

    def rules(self) -> ListRules:
        return self._rules(self.filter)


class ListBody(_Rules):
    filter: Annotated[Conditions, BOUNDED_FILTER] | None = Field(
        None, description="Conditions on `category` and on properties, which must all hold."
    )
    candidates: Ids | None = Field(None, description="Choose only among these.")

    def rules(self) -> ListRules:
        return self._rules(self.filter, self.candidates)


class TopQuery(ListQuery):
    user: Id | None = Field(None, description="Without one, the list is the same for everyone.")


class TopRequest(ListBody):
    user: Id | None = None
    history: Rows[HistoryRow] = Field(
        default_factory=list, description="Oldest first. It follows the user's own, unstored."
    )


@strict
class BatchUser(TypedDict):
    """A user's id alone is enough."""

    user: Id
    exclude: NotRequired[Ids]


def _as_entry(given: object) -> object:
    return given if isinstance(given, dict) else {"user": given}


BatchEntry = Annotated[BatchUser, BeforeValidator(_as_entry, json_schema_input_type=BatchUser | Id)]


class BatchRequest(ListBody):
    users: list[BatchEntry] = Field(max_length=limits.BATCH_USERS, fail_fast=True)

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if len(self.users) * (self.offset + self.n) > limits.BATCH_ITEMS:
            raise ValueError(
                f"users × (offset + n) is at most {limits.BATCH_ITEMS:,}. Ask in parts"
            )
        return self


class SimilarQuery(ListQuery):
    item: Ids = Field(min_length=1, description="Repeat it for a whole cart.")
    user: Id | None = Field(None, description="Leave out what this user has seen.")


class SimilarRequest(ListBody):
    items: Ids = Field(min_length=1)
    user: Id | None = Field(None, description="Leave out what this user has seen.")


class ExplainQuery(ListQuery):
    user: Id
    item: Id
    n: int = Field(
        10,
        ge=0,
        le=limits.BATCH_ITEMS,
        description="How many contributions to show, largest first.",
    )
