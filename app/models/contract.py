"""What an algorithm provides. Saving, serving, evaluating and blending need nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
from pydantic import JsonValue

from app.data.interactions import History, Interactions
from app.data.storable import arrays_in
from app.errors import TrainingError
from app.kernels.selection import select_best
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers, Mask
from app.models.context import Context
from app.models.params import Params, RankingParams

Task = Literal["rating", "ranking"]
State = TypeVar("State")
AnyParams = TypeVar("AnyParams", bound=Params)

# This share of ratings lie within so many deviations of their scores.
COVERAGE = 0.9
HALF_WIDTH = NormalDist().inv_cdf((1 + COVERAGE) / 2)


class Explanation(NamedTuple):
    """Parts of a score. What they leave of it is shown as the rest."""

    base: float  # what does not come from any one of the user's items
    contributions: Floats  # one for each item of the history


class Picks(NamedTuple):
    """A row for each user, of which the first `counts` places are filled."""

    items: Indices
    scores: Floats
    counts: Integers

    @classmethod
    def empty(cls, users: int, n: int) -> "Picks":
        shape = users, n
        return cls(np.zeros(shape, np.uint32), np.zeros(shape, np.float32), np.zeros(users, int))


class Model(ABC, Generic[State]):
    """A trained model: a `@storable` set of finite arrays on user and item indices.

    A State is whatever the model needs to score for one user. Scores are unclipped float32, in
    a new array. Times are Unix seconds, NaN when unknown. No method changes the model.
    """

    @property
    @abstractmethod
    def n_items(self) -> int: ...

    @abstractmethod
    def user_state(self, user: int) -> State:
        """The user as trained. One who had no rows still gets a sensible state."""

    @abstractmethod
    def fold_in(self, history: History) -> State:
        """The state of a user with this history, which is not empty, without retraining."""

    @abstractmethod
    def score(self, state: State, items: Indices, times: Doubles) -> Floats:
        """The score of each item, at its own time."""

    def score_all(self, state: State, time: float) -> Floats:
        """The score of every item."""
        return self.score(state, every_item(self.n_items), np.full(self.n_items, time))

    def score_pairs(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        """The batch form of `score`, for users as trained."""
        scores = np.empty(len(users), np.float32)
        order = np.argsort(users, kind="stable")
        distinct, starts = np.unique(users[order], return_index=True)
        for user, rows in zip(distinct.tolist(), np.split(order, starts)[1:], strict=True):
            scores[rows] = self.score(self.user_state(user), items[rows], times[rows])
        return scores

    def score_block(self, states: Sequence[State], times: Doubles) -> Floats:
        """The batch form of `score_all`: a row for each state."""
        return np.stack([self.score_all(*pair) for pair in zip(states, times, strict=True)])

    def top_n(
        self, state: State, time: float, allowed: Mask, hidden: Indices, n: int
    ) -> tuple[Indices, Floats]:
        """The best allowed items that are not hidden, best first; the lower index wins a tie."""
        return select_best(self.score_all(state, time), allowed, hidden, n)

    def top_n_block(
        self, states: Sequence[State], time: float, allowed: Mask, hidden: Sequence[Indices], n: int
    ) -> Picks:
        """The batch form of `top_n`, for at least one state."""
        picks = Picks.empty(len(states), n)
        for row, state in enumerate(states):
            items, scores = self.top_n(state, time, allowed, hidden[row], n)
            picks.counts[row] = count = len(items)
            picks.items[row, :count], picks.scores[row, :count] = items, scores
        return picks

    def explain(self, state: State, history: History, item: int, time: float) -> Explanation:
        """Split an item's score over the history from which the state came, which may be empty."""
        return Explanation(0.0, np.zeros(len(history.items), np.float32))

    def similar(self, items: Indices, time: float) -> Floats:
        """For every item, how well it goes with these distinct, rising ones.

        By default, how much its score rises with a guest's liking for them. A model whose scores
        do not rise with the values must override this.
        """

        def scores(value: float) -> Floats:
            count = len(items)
            values = np.full(count, value, np.float32)
            guest = History(items, values, np.full(count, time), np.arange(count))
            return self.score_all(self.fold_in(guest), time)

        return scores(2) - scores(1)

    def std(self, state: State, items: Indices, times: Doubles) -> Floats | None:
        """The standard deviations of real ratings around the scores, if the model knows them."""
        return None

    def pair_std(self, users: Indices, items: Indices, times: Doubles) -> Floats | None:
        """The batch form of `std`, for users as trained. A model has both or neither."""
        return None

    def details(self) -> dict[str, JsonValue]:
        """What the fit chose or found, to be shown with the version."""
        return {}


@cache
def _counting(size: int) -> Indices:
    return np.arange(size, dtype=np.uint32)


def every_item(n_items: int) -> Indices:
    """0 … n_items − 1, as a view of an array that models of similar size share."""
    return _counting(1 << n_items.bit_length())[:n_items]


@dataclass(frozen=True)
class Algorithm(Generic[AnyParams]):
    description: str
    params: type[AnyParams]
    fit: Callable[[Interactions, AnyParams, Context], Model[Any]]
    memory: Callable[[Interactions, AnyParams], float]  # the bytes that a fit allocates at its peak

    @property
    def task(self) -> Task:
        return "ranking" if issubclass(self.params, RankingParams) else "rating"

    def lack_of_memory(self, data: Interactions, params: AnyParams, free: float) -> str | None:
        """Why it cannot be fitted in so many bytes, or None if it can."""
        if (needed := self.memory(data, params)) <= free:
            return None
        needed, free = needed / 2**20, max(free, 0) / 2**20
        return f"Training needs about {needed:,.0f} MB of memory and {free:,.0f} MB are free"

    def train(self, data: Interactions, params: AnyParams, context: Context) -> Model[Any]:
        """`fit`, refused if it would not fit in memory and failed if it diverged."""
        if reason := self.lack_of_memory(data, params, context.memory):
            raise TrainingError(f"{reason}. Ask for a smaller model, or free some memory")
        context.report(0)
        model = self.fit(data, params, context)
        if not all(np.isfinite(array).all() for array in arrays_in(model)):
            raise diverged()
        return model


def diverged() -> TrainingError:
    return TrainingError("Training diverged. Lower the learning_rate or raise the regularization")
