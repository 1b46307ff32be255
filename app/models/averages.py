"""r̂ = the mean rating that users of u's class gave to items of i's class (Xiang, 2012).

A cell of n ratings predicts μ + Σ(r − μ) / (n + damping), and an empty one μ. The global, user
and item means are the undamped cases all × all, id × all and all × id.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from app.data.interactions import History, Interactions, SparseRows, original_values
from app.data.storable import storable
from app.kernels.cells import sum_cells
from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.models.classes import Classes, classify
from app.models.context import Context
from app.models.contract import Algorithm, Explanation, Model
from app.models.params import Params, search


class ClassMeanParams(Params):
    user_class: Literal["all", "id", "activity", "mean"] = Field(
        "mean",
        description="How users are grouped: `all` together, each alone by `id`, by `activity` "
        "(their number of ratings) or by their `mean` rating.",
    )
    item_class: Literal["all", "id", "popularity", "mean"] = Field(
        "mean", description="The same for items, whose number of ratings is their `popularity`."
    )
    classes: int = Field(
        5,
        ge=1,
        le=1000,
        description="How many groups of about equal size a count or a mean is cut into.",
        json_schema_extra=search(2, 50),
    )
    damping: float = Field(
        0,
        ge=0,
        le=1e6,
        description="Each mean is pulled towards the overall one as if by this many ratings.",
        json_schema_extra=search(0.5, 50),
    )


@storable
class ClassMean(Model[Floats]):
    """A user's state is their class's row of `cells`, which has a column per item class."""

    users: Classes
    items: Classes
    cells: Floats
    mean: float
    damping: float

    @property
    def n_items(self) -> int:
        return len(self.items.labels)

    def user_state(self, user: int) -> Floats:
        return self.cells[self.users.labels[user]]

    def fold_in(self, history: History) -> Floats:
        if self.users.rule != "id":
            return self.cells[self.users.label_of(original_values(history))]
        labels, shares = self._shares(history)
        return (self.mean + np.bincount(labels, shares, self.items.size)).astype(np.float32)

    def _shares(self, history: History) -> tuple[Indices, Doubles]:
        """Each rating's item class, and what it adds to the user's own mean of that class."""
        labels = self.items.labels[history.items]
        return labels, (history.values - self.mean) / (np.bincount(labels)[labels] + self.damping)

    def score(self, state: Floats, items: Indices, times: Doubles) -> Floats:
        return state.take(self.items.labels.take(items))

    def score_all(self, state: Floats, time: float) -> Floats:
        return state.take(self.items.labels)

    def score_pairs(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        return self.cells[self.users.labels.take(users), self.items.labels.take(items)]

    def explain(self, state: Floats, history: History, item: int, time: float) -> Explanation:
        label = self.items.labels[item]
        if self.users.rule != "id":
            return Explanation(state.item(label), np.zeros(len(history.items), np.float32))
        labels, shares = self._shares(history)
        return Explanation(self.mean, np.where(labels == label, shares, 0).astype(np.float32))


@storable
class PairMean(Model[tuple[Indices, Floats]]):
    """The case id × id, kept sparse. A user's state is their items, and each one's score less μ."""

    deviations: SparseRows
    size: int
    mean: float
    damping: float

    @property
    def n_items(self) -> int:
        return self.size

    def user_state(self, user: int) -> tuple[Indices, Floats]:
        span = self.deviations.span(user)
        return self.deviations.columns[span], self.deviations.values[span]

    def fold_in(self, history: History) -> tuple[Indices, Floats]:
        return history.items, (history.values - self.mean) / (1 + self.damping)

    def score(self, state: tuple[Indices, Floats], items: Indices, times: Doubles) -> Floats:
        rated, deviations = state
        scores = np.full(len(items), self.mean, np.float32)
        found = np.isin(items, rated)
        scores[found] += deviations[rated.searchsorted(items[found])]
        return scores

    def explain(
        self, state: tuple[Indices, Floats], history: History, item: int, time: float
    ) -> Explanation:
        return Explanation(self.mean, self.fold_in(history)[1] * (history.items == item))


def fit_class_mean(
    data: Interactions, params: ClassMeanParams, context: Context
) -> ClassMean | PairMean:
    if params.user_class == params.item_class == "id":
        deviations = data.with_values((data.values - data.mean) / (1 + params.damping))
        return PairMean(deviations.by_user, data.n_items, data.mean, params.damping)
    users = classify(params.user_class, params.classes, data.users, data.user_counts, data)
    items = classify(params.item_class, params.classes, data.items, data.item_counts, data)
    sums, counts = np.zeros((2, users.size, items.size))
    sum_cells(data.users, data.items, data.values, users.labels, items.labels, sums, counts)
    cells = data.mean + (sums - data.mean * counts) / np.maximum(counts + params.damping, 1)
    return ClassMean(users, items, cells.astype(np.float32), data.mean, params.damping)


def _class_mean_memory(data: Interactions, params: ClassMeanParams) -> float:
    rules = params.user_class, params.item_class
    down, across = (
        {"all": 1, "id": size}.get(rule, params.classes)
        for rule, size in zip(rules, (data.n_users, data.n_items), strict=True)
    )
    if rules == ("id", "id"):
        return 8 * len(data)
    return 40 * (down * across + data.n_users + data.n_items)


def _plain_mean(description: str, case: ClassMeanParams) -> Algorithm[Params]:
    return Algorithm(
        description=description,
        params=Params,
        fit=lambda data, _, context: fit_class_mean(data, case, context),
        memory=lambda data, _: _class_mean_memory(data, case),
    )


CLASS_MEAN = Algorithm(
    description="The mean rating that users of this kind gave to items of this kind.",
    params=ClassMeanParams,
    fit=fit_class_mean,
    memory=_class_mean_memory,
)
GLOBAL_MEAN = _plain_mean(
    "The mean of all ratings.", ClassMeanParams(user_class="all", item_class="all")
)
USER_MEAN = _plain_mean(
    "The user's mean rating.", ClassMeanParams(user_class="id", item_class="all")
)
ITEM_MEAN = _plain_mean(
    "The item's mean rating.", ClassMeanParams(user_class="all", item_class="id")
)
