"""Scoring for every model in which a user's ratings vote along a graph of item neighbours."""

from abc import abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from app.data.interactions import History, SparseRows
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers
from app.kernels.votes import Timing, list_votes, pull_votes, push_from_items
from app.models.contract import Explanation, Model
from app.models.neighbors.centers import Centers
from app.models.neighbors.similarity import arrays_of, one_row

NO_TIMES = np.empty(0)


class Rater(NamedTuple):
    offset: float
    ratings: SparseRows  # one row
    times: Doubles


@storable
class ItemNeighborhood(Model[Rater]):
    """r̂ = centre + gain · Σ weight · (vote − level). Subclasses define the gain."""

    centers: Centers
    centered: bool  # whether a rating votes with its residual, or as it is
    ratings: SparseRows  # as they vote, by user
    rating_times: Doubles  # empty unless the weights depend on time
    graph: SparseRows  # each item's neighbours, closest first
    limit: int  # how many of those that the user rated may vote

    @abstractmethod
    def _gains(self, totals: Floats, counts: Integers | int) -> Floats:
        """Given Σ |weight| and the number of the user's ratings."""

    def _levels(self, centers: Floats) -> Floats | float:
        return 0.0

    def _timing(self, rated_at: Doubles, asked_at: Doubles) -> Timing | None:
        return None

    @property
    def n_items(self) -> int:
        return len(self.centers.item_offsets)

    def user_state(self, user: int) -> Rater:
        span = self.ratings.span(user)
        ratings = one_row(self.ratings.columns[span], self.ratings.values[span])
        return Rater(self.centers.user_offsets.item(user), ratings, self.rating_times[span])

    def fold_in(self, history: History) -> Rater:
        offset, residuals = self.centers.fold_in(history)
        votes = residuals if self.centered else history.values
        return Rater(offset, one_row(history.items, votes), history.times)

    def score(self, state: Rater, items: Indices, times: Doubles) -> Floats:
        centers = self.centers.item_offsets.take(items) + state.offset
        return self._combine(centers, *self._pull(state, items, times), len(state.ratings.values))

    def score_all(self, state: Rater, time: float) -> Floats:
        """Follows the edges backward, so that the work grows with the user, not the graph."""
        _, items, values = arrays_of(state.ratings)
        timing = self._timing(state.times, np.array([time]))
        sums, totals, counts = push_from_items(self._reversed_graph, items, values, timing)
        if len(items) > self.limit:
            crowded = np.flatnonzero(counts > self.limit).astype(np.uint32)
            sums[crowded], totals[crowded] = self._pull(state, crowded, np.full(len(crowded), time))
        return self._combine(self.centers.item_offsets + state.offset, sums, totals, len(items))

    def score_pairs(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        order = np.argsort(users)
        sums, totals = np.empty((2, len(users)), np.float32)
        sums[order], totals[order] = pull_votes(
            arrays_of(self.graph), arrays_of(self.ratings), items[order], users[order],
            self.n_items, self.limit, self._timing(self.rating_times, times[order]),
        )  # fmt: skip
        counts = self.ratings.starts[1:].take(users) - self.ratings.starts.take(users)
        return self._combine(self.centers.of_pairs(users, items), sums, totals, counts)

    def explain(self, state: Rater, history: History, item: int, time: float) -> Explanation:
        _, positions, weights = list_votes(
            arrays_of(self.graph), arrays_of(state.ratings), np.array([item], np.uint32),
            np.zeros(1, np.uint32), self.n_items, self.limit,
            self._timing(state.times, np.array([time])),
        )  # fmt: skip
        center = self.centers.item_offsets[[item]] + state.offset
        gain = self._gains(np.abs(weights).sum(keepdims=True), len(history.items))
        contributions = np.zeros(len(history.items), np.float32)
        votes = state.ratings.values[positions] - self._levels(center)
        contributions[positions] = gain * weights * votes
        return Explanation(center.item(), contributions)

    def similar(self, items: Indices, time: float) -> Floats:
        """The mean weight with which each item is a neighbour of the given ones."""
        scores = np.zeros(self.n_items, np.float32)
        for span in map(self.graph.span, items.tolist()):
            scores[self.graph.columns[span]] += self.graph.values[span] / len(items)
        return scores

    def _pull(self, state: Rater, items: Indices, times: Doubles) -> tuple[Floats, Floats]:
        return pull_votes(
            arrays_of(self.graph), arrays_of(state.ratings), items, np.zeros_like(items),
            self.n_items, self.limit, self._timing(state.times, times),
        )  # fmt: skip

    def _combine(
        self, centers: Floats, sums: Floats, totals: Floats, counts: Integers | int
    ) -> Floats:
        return centers + self._gains(totals, counts) * (sums - self._levels(centers) * totals)

    @cached_property
    def _reversed_graph(self) -> tuple[Integers, Indices, Floats]:
        """For each item, those whose neighbour it is."""
        starts, columns, weights = arrays_of(self.graph)
        flipped = csr_array((weights, columns, starts), (self.n_items, self.n_items)).tocsc()
        return flipped.indptr.astype(np.int64), flipped.indices.astype(np.uint32), flipped.data


def averaging(totals: Floats, damping: float) -> Floats:
    """The gain of a damped mean. With no votes there is nothing to scale, and any gain will do."""
    return 1 / np.maximum(totals + damping, 1e-20)


@storable
class ItemAverage(ItemNeighborhood):
    """A weighted mean of the votes, pulled toward the centre by `damping`."""

    damping: float

    def _gains(self, totals: Floats, counts: Integers | int) -> Floats:
        return averaging(totals, self.damping)

    def _levels(self, centers: Floats) -> Floats | float:
        return 0.0 if self.centered else centers
