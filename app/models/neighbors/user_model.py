"""Scoring by the votes of a user's neighbours."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.data.interactions import History, SparseRows
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.kernels.votes import list_votes, look_up, pull_votes, push_from_users
from app.models.contract import Explanation, Model
from app.models.neighbors.centers import Centers, Residuals
from app.models.neighbors.item_model import averaging
from app.models.neighbors.similarity import Search, arrays_of, one_row

# Past this many items, it is quicker to score them all.
_FEW_ITEMS = 64


class Circle(NamedTuple):
    offset: float
    neighbors: SparseRows  # one row, closest first


@storable
class UserAverage(Model[Circle]):
    """r̂ = centre + Σ w · residual / (Σ |w| + damping) over the closest who rated the item."""

    residuals: Residuals
    graph: SparseRows  # each user's neighbours, closest first
    limit: int  # how many of those who rated an item may vote
    damping: float
    search: Search  # finds the neighbours of a new history,
    compared: Centers  # once these are taken off it

    @property
    def n_items(self) -> int:
        return len(self.residuals.centers.item_offsets)

    def user_state(self, user: int) -> Circle:
        span = self.graph.span(user)
        neighbors = one_row(self.graph.columns[span], self.graph.values[span])
        return Circle(self.residuals.centers.user_offsets.item(user), neighbors)

    def fold_in(self, history: History) -> Circle:
        row = one_row(history.items, self.compared.fold_in(history)[1])
        neighbors = one_row(*self.search.for_one(row, history.user))
        return Circle(self.residuals.centers.fold_in(history)[0], neighbors)

    def score(self, state: Circle, items: Indices, times: Doubles) -> Floats:
        if len(items) > _FEW_ITEMS:
            return self.score_all(state, np.nan).take(items)
        centers = self.residuals.centers.item_offsets.take(items) + state.offset
        return centers + self._average(state.neighbors, np.zeros_like(items), items)

    def score_all(self, state: Circle, time: float) -> Floats:
        _, neighbors, weights = arrays_of(state.neighbors)
        sums, totals = push_from_users(
            arrays_of(self.residuals.by_user), neighbors, weights, self.n_items, self.limit
        )
        centers = self.residuals.centers.item_offsets + state.offset
        return centers + sums * averaging(totals, self.damping)

    def score_pairs(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        order = np.argsort(items)
        scores = self.residuals.centers.of_pairs(users, items)
        scores[order] += self._average(self.graph, users[order], items[order])
        return scores

    def explain(self, state: Circle, history: History, item: int, time: float) -> Explanation:
        """A similarity is a sum over shared items, so each neighbour's vote is split likewise."""
        by_item = self.residuals.by_item
        _, positions, weights = list_votes(
            arrays_of(state.neighbors), arrays_of(by_item), np.zeros(1, np.uint32),
            np.array([item], np.uint32), self.search.n_rows, self.limit, None,
        )  # fmt: skip
        base = self.residuals.centers.item_offsets.item(item) + state.offset
        if len(weights) == 0:
            return Explanation(base, np.zeros(len(history.items), np.float32))
        gain = averaging(np.abs(weights).sum(keepdims=True), self.damping)
        votes = gain * weights * by_item.values[positions]
        voters = by_item.columns[positions]
        theirs = look_up(arrays_of(self.search.transposed), history.items, voters)
        agreements = theirs * self.compared.fold_in(history)[1][:, None].astype(np.float64)
        wholes = agreements.sum(axis=0)
        shares = np.divide(agreements, wholes, out=np.zeros_like(agreements), where=wholes != 0)
        return Explanation(base, (shares @ votes).astype(np.float32))

    def similar(self, items: Indices, time: float) -> Floats:
        """The mean correlation of each item's residuals with those of the given items."""
        search = replace(self.search, transposed=self.residuals.by_user, n_rows=self.n_items)
        by_item = self.residuals.by_item
        scores = np.zeros(self.n_items, np.float32)
        for item in items.tolist():
            span = by_item.span(item)
            row = one_row(by_item.columns[span], by_item.values[span])
            neighbors, similarities = search.for_one(row, item)
            scores[neighbors] += similarities / len(items)
        return scores

    def _average(self, graph: SparseRows, rows: Indices, items: Indices) -> Floats:
        sums, totals = pull_votes(
            arrays_of(graph), arrays_of(self.residuals.by_item), rows, items,
            self.search.n_rows, self.limit, None,
        )  # fmt: skip
        return sums * averaging(totals, self.damping)
