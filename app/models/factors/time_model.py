"""A trained timeSVD++: its terms, how they score, and the regression that folds a user in."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from app.data.interactions import History
from app.data.storable import storable
from app.kernels.products import pair_products
from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.models.contract import Explanation, Model
from app.models.factors.model import Taste
from app.models.factors.ridge import Regression, Term, with_item
from app.models.factors.svdpp import Svdpp
from app.models.factors.timeline import Place, TimeBins, Timelines, calendar_month, trace_timelines

_Locate = Callable[[Timelines, Indices, Doubles], Place]

# The terms of b_u(t) and of p_u(t), by the name of their switch.
USER_BIAS_TERMS: dict[str, _Locate] = {
    "user_drift": Timelines.drift,
    "user_day": Timelines.day,
    "user_period": Timelines.month,
}
USER_FACTOR_TERMS: dict[str, _Locate] = {
    "factor_drift": Timelines.drift,
    "factor_day": Timelines.busy_day,
}
# The terms of b_i(t). Each item has a bias for each of the slots.
ITEM_BIAS_TERMS: dict[str, Callable[[TimeBins, Doubles], Place]] = {
    "item_bin": TimeBins.place,
    "item_period": lambda _bins, times: calendar_month(times),
}


@storable
class TimeTerm:
    name: str
    values: Floats  # a bias, or a row of factors, for each slot
    penalty: float  # for factors, as a multiple of the penalty on the user's lasting ones


@storable
class UserChanges:
    """How some users' biases and factors depend on time."""

    timelines: Timelines
    biases: tuple[TimeTerm, ...]
    factors: tuple[TimeTerm, ...]

    def bias_at(self, users: Indices, times: Doubles) -> Floats:
        total = np.zeros(len(users), np.float32)
        for term in self.biases:
            slots, weights, _ = USER_BIAS_TERMS[term.name](self.timelines, users, times)
            total += weights * term.values[slots]
        return total

    def factors_at(self, users: Indices, times: Doubles) -> list[tuple[Floats, Place]]:
        return [
            (term.values, USER_FACTOR_TERMS[term.name](self.timelines, users, times))
            for term in self.factors
        ]


class ChangingTaste(NamedTuple):
    lasting: Taste
    changes: UserChanges
    row: int  # the user's index in `changes`


@storable
class TimeSvdpp(Model[ChangingTaste]):
    """Only the terms that are switched on are present."""

    lasting: Svdpp
    users: UserChanges
    bins: TimeBins
    item_terms: tuple[TimeTerm, ...]
    timed_share: float

    @property
    def n_items(self) -> int:
        return self.lasting.n_items

    def user_state(self, user: int) -> ChangingTaste:
        return ChangingTaste(self.lasting.user_state(user), self.users, user)

    def score(self, state: ChangingTaste, items: Indices, times: Doubles) -> Floats:
        rows = np.full(len(items), state.row, np.uint32)
        changes = self._changes(state.changes, rows, items, times)
        return self.lasting.score(state.lasting, items, times) + changes

    def score_pairs(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        changes = self._changes(self.users, users, items, times)
        return self.lasting.score_pairs(users, items, times) + changes

    def score_all(self, state: ChangingTaste, time: float) -> Floats:
        """At one instant the user is a plain taste, so the catalogue is scanned only once."""
        row, now = np.array([state.row], np.uint32), np.array([time])
        offset = state.lasting.offset + state.changes.bias_at(row, now).item()
        vector = state.lasting.vector
        for factors, place in state.changes.factors_at(row, now):
            vector = vector + place.weights[0] * factors[place.slots[0]]
        scores = self.lasting.score_all(Taste(offset, vector), time)
        for term in self.item_terms:
            slots, weights, size = ITEM_BIAS_TERMS[term.name](self.bins, now)
            if weights[0]:
                scores += term.values.reshape(size, -1)[slots[0]]
        return scores

    def _changes(self, of: UserChanges, users: Indices, items: Indices, times: Doubles) -> Floats:
        total = of.bias_at(users, times) + self._item_changes(items, times)
        traits, lanes = self.lasting.item_factors, self.lasting.lanes
        for factors, place in of.factors_at(users, times):
            total += place.weights * pair_products(factors, traits, place.slots, items, lanes)
        return total

    def _item_changes(self, items: Indices, times: Doubles) -> Floats:
        total = np.zeros(len(items), np.float32)
        for term in self.item_terms:
            place = ITEM_BIAS_TERMS[term.name](self.bins, times).within(items, self.n_items)
            total += place.weights * term.values[place.slots]
        return total

    def fold_in(self, history: History) -> ChangingTaste:
        timeline = self._timeline(history)
        regression = self._regression(history, timeline, history.items, history.times)
        bias, factors, *rest = regression.fit(history.values)
        weights = iter(rest)
        biases = [TimeTerm(t.name, next(weights).ravel(), t.penalty) for t in self.users.biases]
        vectors = [TimeTerm(t.name, next(weights), t.penalty) for t in self.users.factors]
        changes = UserChanges(timeline, tuple(biases), tuple(vectors))
        return ChangingTaste(self.lasting.taste(history, [bias, factors]), changes, 0)

    def explain(
        self, state: ChangingTaste, history: History, item: int, time: float
    ) -> Explanation:
        items, times = with_item(history, item), np.append(history.times, time)
        regression = self._regression(history, self._timeline(history), items, times)
        return regression.explain(history.values)

    def _timeline(self, history: History) -> Timelines:
        user = np.zeros(len(history.items), np.uint32)
        return trace_timelines(user, history.times, 1, self.users.timelines.exponent)

    def _regression(
        self, history: History, timeline: Timelines, items: Indices, times: Doubles
    ) -> Regression:
        """That of SVD++, in which the bias and the factors each recur once for each time term."""
        lasting = self.lasting.regression(history, items)
        bias, factors = lasting.terms
        user, terms = np.zeros(len(items), np.uint32), [bias, factors]
        for term in self.users.biases:
            slots, weights, size = USER_BIAS_TERMS[term.name](timeline, user, times)
            terms.append(Term(weights[:, None], term.penalty, slots, size))
        for term in self.users.factors:
            slots, weights, size = USER_FACTOR_TERMS[term.name](timeline, user, times)
            features = weights[:, None] * factors.features
            terms.append(Term(features, term.penalty * factors.penalty, slots, size))
        expected = lasting.expected + self._item_changes(items, times)
        return lasting._replace(expected=expected, terms=terms)

    def similar(self, items: Indices, time: float) -> Floats:
        return self.lasting.similar(items, time)

    def details(self) -> dict[str, JsonValue]:
        terms = *self.users.biases, *self.item_terms, *self.users.factors
        return self.lasting.details() | {
            "share_of_ratings_with_times": self.timed_share,
            "bins": len(self.bins),
            "time_penalties": {term.name: term.penalty for term in terms},
        }
