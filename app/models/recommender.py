"""A trained model with all that surrounds it, on database keys. Serving and evaluation share it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from app.data.event_types import EventTypes
from app.data.feedback import Feedback, ratings_in, select
from app.data.interactions import History, Index, Interactions, index_pairs
from app.data.scale import Scale, ScalePolicy
from app.data.storable import storable
from app.errors import NoDataError
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers, Mask
from app.models.baseline import Baseline, default_baseline
from app.models.context import Context
from app.models.contract import Model, Task
from app.models.params import RankingParams
from app.models.popular import PopularParams, fit_popular
from app.models.registry import Spec

_USUAL_MIN_SUPPORT = 5


@dataclass(frozen=True)
class Rules:
    """How the service reads feedback."""

    types: EventTypes = field(default_factory=EventTypes)
    scale: ScalePolicy = field(default_factory=ScalePolicy)


@storable
class Lens:
    """What one model takes from feedback: ratings, or the strength of each liking."""

    task: Task
    scale: Scale
    event_weights: dict[str, float]

    def pairs(self, rows: Feedback, types: EventTypes) -> Feedback:
        if self.task == "rating":
            return ratings_in(rows)
        return types.liked_pairs(rows, self.scale, self.event_weights)


@storable
class Recommender:
    """A key of −1 stands for an id that the service has never seen."""

    lens: Lens
    model: Model[Any]
    fallback: Model[Any]  # a Baseline for ratings, else the popular items
    users: Index
    items: Index
    support: Integers  # each item's rows

    @property
    def task(self) -> Task:
        return self.lens.task

    @property
    def rows(self) -> int:
        return int(self.support.sum())

    @cached_property
    def listable(self) -> Mask:
        """The items with enough rows to be listed by default: a mean of two ratings is luck."""
        if self.task == "ranking":
            return self.support > 0
        return self.support >= min(_USUAL_MIN_SUPPORT, int(np.median(self.support)))

    @property
    def baseline(self) -> Baseline:
        assert isinstance(self.fallback, Baseline), "Only a rating model has one"
        return self.fallback

    @property
    def stranger(self) -> float | None:
        """The fallback's state for a user of whom nothing is known."""
        return 0.0 if self.task == "rating" else None

    def history(self, rows: Feedback, types: EventTypes, user: int = -1) -> History:
        """One user's feedback, as this model sees it. `user` is their key."""
        pairs = self.lens.pairs(rows, types)
        pairs = select(pairs, self.items.find_all(pairs["item"]) >= 0)
        index = self.users.find(user)
        return History(
            self.items.find_all(pairs["item"]).astype(np.uint32),
            pairs["value"].copy(),
            pairs["time"].copy(),
            pairs["arrival"].copy(),
            index if index >= 0 else None,
        )

    def predict(
        self, users: Integers | Indices, items: Integers | Indices, times: Doubles
    ) -> tuple[Floats, Mask]:
        """Unclipped ratings by users as trained, and which of them the model itself gave."""
        users, items = self.users.find_all(users), self.items.find_all(items)
        scores = self.baseline.score_partly_known(users, items)
        known = (users >= 0) & (items >= 0)
        if known.any():
            scores[known] = self.model.score_pairs(
                users[known].astype(np.uint32), items[known].astype(np.uint32), times[known]
            )
        return scores, known


@dataclass(frozen=True)
class TrainingSet:
    """Feedback as the matrix that a spec learns from."""

    lens: Lens
    data: Interactions
    users: Index
    items: Index

    def train(self, spec: Spec, context: Context) -> Recommender:
        """`spec` must have the task and event weights for which this set was prepared."""
        model = spec.train(self.data, context)
        fallback: Model[Any]
        if self.lens.task == "rating":
            fallback = default_baseline(self.data)
        else:
            fallback = fit_popular(self.data, PopularParams(), context)
        return Recommender(
            self.lens, model, fallback, self.users, self.items, self.data.item_counts
        )


def prepare(spec: Spec, rows: Feedback, rules: Rules) -> TrainingSet:
    weights = spec.parsed.event_weights if isinstance(spec.parsed, RankingParams) else {}
    lens = Lens(spec.task, rules.scale.for_ratings(ratings_in(rows)["value"]), weights)
    pairs = lens.pairs(rows, rules.types)
    if len(pairs) == 0:
        wanted = "ratings" if spec.task == "rating" else "events or liked ratings"
        raise NoDataError(f"There are no {wanted} to learn from. Post or import some")
    return TrainingSet(lens, *index_pairs(pairs))


def train(spec: Spec, rows: Feedback, rules: Rules, context: Context) -> Recommender:
    return prepare(spec, rows, rules).train(spec, context)
