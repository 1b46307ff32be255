"""Scoring for every model of the form offset_u + b_i + p_u·q_i."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.data.interactions import Interactions, starts_from
from app.data.storable import storable
from app.kernels.products import best_products, best_products_for_each, pair_products, score_items
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers, Mask
from app.kernels.shared.vectors import Lanes, lanes_of, padded_width, zero_factors
from app.models.contract import Model, Picks, every_item


class Taste(NamedTuple):
    offset: float  # μ + b_u
    vector: Floats  # p_u


@storable
class FactorModel(Model[Taste]):
    """Subclasses add the fold-in. Factor matrices are padded as `zero_factors` makes them.

    Every way of scoring here assumes exactly this form, so a model with more terms holds one of
    these rather than deriving from it.
    """

    user_offsets: Floats
    item_biases: Floats
    user_factors: Floats
    item_factors: Floats

    @property
    def n_items(self) -> int:
        return len(self.item_factors)

    @cached_property
    def lanes(self) -> Lanes:
        return lanes_of(self.item_factors)

    def user_state(self, user: int) -> Taste:
        return Taste(self.user_offsets.item(user), self.user_factors[user])

    def score(self, state: Taste, items: Indices, times: Doubles) -> Floats:
        return self._score(state, items)

    def score_all(self, state: Taste, time: float) -> Floats:
        return self._score(state, every_item(self.n_items))

    def _score(self, state: Taste, items: Indices) -> Floats:
        return score_items(
            state.vector, state.offset, self.item_factors, self.item_biases, items, self.lanes
        )

    def score_pairs(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        products = pair_products(self.user_factors, self.item_factors, users, items, self.lanes)
        return self.user_offsets.take(users) + self.item_biases.take(items) + products

    def score_block(self, states: Sequence[Taste], times: Doubles) -> Floats:
        scores: Floats = np.stack([state.vector for state in states]) @ self.item_factors.T
        scores += self.item_biases
        scores += np.array([[state.offset] for state in states], np.float32)
        return scores

    def top_n(
        self, state: Taste, time: float, allowed: Mask, hidden: Indices, n: int
    ) -> tuple[Indices, Floats]:
        order, bounds = self._by_falling_norm
        return best_products(
            state.vector, state.offset, self.item_factors, self.item_biases,
            order, bounds, allowed, hidden, n, self.lanes,
        )  # fmt: skip

    def top_n_block(
        self, states: Sequence[Taste], time: float, allowed: Mask, hidden: Sequence[Indices], n: int
    ) -> Picks:
        offsets, vectors = zip(*states, strict=True)
        tastes, picks = (np.array(vectors), np.array(offsets, float)), Picks.empty(len(states), n)
        hidden_rows = starts_from(np.array(list(map(len, hidden)))), np.concatenate(hidden)
        order, bounds = self._by_falling_norm
        best_products_for_each(
            tastes, self.item_factors, self.item_biases,
            order, bounds, allowed, hidden_rows, (*picks,), self.lanes,
        )  # fmt: skip
        return picks

    @cached_property
    def _norms(self) -> Floats:
        return np.sqrt(np.einsum("if,if->i", self.item_factors, self.item_factors))

    @cached_property
    def _by_falling_norm(self) -> tuple[Indices, tuple[Floats, Floats, Floats]]:
        order = np.argsort(-self._norms).astype(np.uint32)
        biases = self.item_biases[order]
        later_biases = np.maximum.accumulate(biases[::-1])[::-1].copy()
        return order, (self._norms[order], biases, later_biases)

    @cached_property
    def _inverse_norms(self) -> Floats:
        norms = self._norms
        return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)

    def similar(self, items: Indices, time: float) -> Floats:
        """The mean cosine between each item's factors and those of the given items."""
        direction = self._inverse_norms[items] @ self.item_factors[items] / len(items)
        return self.item_factors @ direction * self._inverse_norms


def random_factors(
    counts: Integers, factors: int, deviation: float, rng: np.random.Generator
) -> Floats:
    """Small starting values. A row with no data stays zero, and so adds nothing to a score."""
    matrix = zero_factors(len(counts), factors)
    # Uniform draws cost a fraction of normal ones, and only their variance matters here.
    rng.random(dtype=np.float32, out=matrix)
    matrix -= 0.5
    matrix *= deviation * 12**0.5
    matrix[:, factors:] = 0
    matrix[counts == 0] = 0
    return matrix


def factor_bytes(data: Interactions, factors: int) -> int:
    """The size of one matrix of user factors and one of item factors."""
    return 4 * padded_width(factors) * (data.n_users + data.n_items)
