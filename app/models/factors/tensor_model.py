"""A trained tensor factorisation: how it scores, and the regression that folds a user in."""

from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from app.data.interactions import History
from app.data.storable import storable
from app.kernels.sgd import PAIR, TRIPLE, WITH_BOTH, WITH_ITEMS, WITH_USERS, Tensor, score_tensor
from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.kernels.shared.vectors import lanes_of
from app.models.contract import Explanation, Model
from app.models.factors.bias_svd import BiasSvd
from app.models.factors.model import Taste
from app.models.factors.ridge import Regression, Term, with_item
from app.models.factors.timeline import TimeBins


class TensorTaste(NamedTuple):
    lasting: Taste
    factors: Floats  # x_u and g_u


@storable
class TensorSvd(Model[TensorTaste]):
    """The bins' arrays have a last row of zeros, for when the time is unknown."""

    lasting: BiasSvd
    bins: TimeBins
    bin_biases: Floats  # b_t
    user_factors: Floats  # x and g
    item_factors: Floats  # s and h
    time_factors: Floats  # y, z and l
    timed_share: float

    @property
    def n_items(self) -> int:
        return self.lasting.n_items

    def user_state(self, user: int) -> TensorTaste:
        return TensorTaste(self.lasting.user_state(user), self.user_factors[user])

    def score(self, state: TensorTaste, items: Indices, times: Doubles) -> Floats:
        changes = self._changes(state.factors[None], np.zeros(len(items), np.uint32), items, times)
        return self.lasting.score(state.lasting, items, times) + changes

    def score_pairs(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        changes = self._changes(self.user_factors, users, items, times)
        return self.lasting.score_pairs(users, items, times) + changes

    def score_all(self, state: TensorTaste, time: float) -> Floats:
        """Within one bin the score is linear in the item's factors."""
        now = self.bins.index(np.array([time]))[0]
        y, z, weights = self.time_factors[now]
        x, g = state.factors
        scores = self.lasting.score_all(state.lasting, time)
        scores += self.item_factors.reshape(self.n_items, -1) @ np.append(z, g * weights)
        scores += self.bin_biases[now] + x @ y
        return scores

    def _changes(self, factors: Floats, users: Indices, items: Indices, times: Doubles) -> Floats:
        bins = self.bins.index(times)
        tensor = Tensor(bins, factors, self.item_factors, self.time_factors, lanes_of(factors))
        return self.bin_biases[bins] + score_tensor(tensor, users, items)

    def fold_in(self, history: History) -> TensorTaste:
        *lasting, x, g = self._regression(history, history.items, history.times).fit(history.values)
        return TensorTaste(self.lasting.taste(history, lasting), np.concatenate((x, g)))

    def explain(self, state: TensorTaste, history: History, item: int, time: float) -> Explanation:
        items, times = with_item(history, item), np.append(history.times, time)
        return self._regression(history, items, times).explain(history.values)

    def _regression(self, history: History, items: Indices, times: Doubles) -> Regression:
        expected, (bias, factors), *_ = self.lasting.regression(history, items)
        bins = self.bins.index(times)
        item, time = self.item_factors[items], self.time_factors[bins]
        expected += self.bin_biases[bins] + (item[:, PAIR] * time[:, WITH_ITEMS]).sum(axis=1)
        pair = Term(time[:, WITH_USERS], factors.penalty)
        triple = Term(item[:, TRIPLE] * time[:, WITH_BOTH], factors.penalty)
        return Regression(expected, [bias, factors, pair, triple])

    def similar(self, items: Indices, time: float) -> Floats:
        return self.lasting.similar(items, time)

    def details(self) -> dict[str, JsonValue]:
        return self.lasting.details() | {
            "share_of_ratings_with_times": self.timed_share,
            "bins": len(self.bins),
        }
