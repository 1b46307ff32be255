"""How well scores rank held-out items among the whole catalogue, a block of users at a time.

Tied items take their places in every order with equal chance, and a hit or a gain is the mean
over those orders. So constant scores do as well as chance, no better.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from app.data.interactions import Interactions, SparseRows, starts_from
from app.kernels.ranks import count_rivals
from app.kernels.selection import select_best
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers, Mask
from app.models.context import Context
from app.models.contract import Model

StateOf = Callable[[int], Any]

USUAL_N = 10
BLOCKS_PER_REPORT = 4  # for each thread

_BLOCK_SCORES = 2**23
_BLOCK_USERS = 128


class Marks(NamedTuple):
    """One entry for each user."""

    hits: Doubles  # wanted items in the list
    ndcg: Doubles
    ranks: Doubles  # Σ r_ui · rank_ui, with rank from 0 at the top to 1

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([np.empty(0), *(part[k] for part in parts)]) for k in range(3)))


@dataclass(frozen=True, eq=False)
class Exam:
    """Users, with a row each of the items that they may not be shown and that they wanted.

    A wanted item that is hidden, not allowed or past the last item is a miss at the middle rank.
    """

    users: Integers  # the model's indices, or whatever a `state_of` takes
    times: Doubles
    hidden: SparseRows
    wanted: SparseRows  # no row is empty; the values are the strengths r_ui
    allowed: Mask
    n: int = USUAL_N

    @classmethod
    def held_out(
        cls, train: Interactions, test: Interactions, max_users: int | None = None, seed: int = 0
    ) -> Self:
        """The users with rows in both parts of one matrix, each asked at their first test time."""
        eligible = np.flatnonzero((train.user_counts > 0) & (test.user_counts > 0))
        users = eligible[sample(len(eligible), max_users, seed)]
        wanted, rows = _take_rows(test.by_user, users)
        times = np.fmin.reduceat(test.times[rows], wanted.starts[:-1])
        return cls(users, times, _take_rows(train.by_user, users)[0], wanted, train.item_counts > 0)

    def blocks(self, copies: int = 1) -> list[slice]:
        """Runs of users, so short that this many copies of their scores take little memory."""
        size = min(max(_BLOCK_SCORES // (copies * len(self.allowed)), 1), _BLOCK_USERS)
        count = len(self.users)
        return [slice(first, min(first + size, count)) for first in range(0, count, size)]

    def scores(self, model: Model[Any], block: slice, state_of: StateOf | None = None) -> Floats:
        """By default, for the users as trained."""
        states = list(map(state_of or model.user_state, self.users[block].tolist()))
        return np.ascontiguousarray(model.score_block(states, self.times[block]), np.float32)

    def grade(self, scores: Floats, block: slice) -> Marks:
        """Mark a block's scores, which are left as they are."""
        bounds = slice(block.start, block.stop + 1)
        starts = self.wanted.starts[bounds]
        above, level, candidates = count_rivals(
            scores,
            self.allowed,
            self.hidden.starts[bounds],
            self.hidden.columns,
            starts,
            self.wanted.columns,
        )

        def by_user(values: Doubles) -> Doubles:
            return np.add.reduceat(values, starts[:-1] - starts[0])

        first, end = np.minimum(above, self.n), np.minimum(above + level, self.n)
        chance = 1 / np.maximum(level, 1)
        ranks = (above + (level - 1) / 2) / np.maximum(candidates - 1, 1)
        ranks[(level == 0) | (candidates == 1)] = 0.5
        gains = by_user((self._gains[end] - self._gains[first]) * chance)
        return Marks(
            hits=by_user((end - first) * chance),
            ndcg=np.minimum(gains / self._gains[np.minimum(np.diff(starts), self.n)], 1),
            ranks=by_user(ranks * self.wanted.values[starts[0] : starts[-1]]),
        )

    @cached_property
    def _gains(self) -> Doubles:
        """The discounted gain of k hits at the top, for k from 0 to n."""
        return np.concatenate(([0], np.cumsum(1 / np.log2(np.arange(self.n) + 2))))

    def sit(
        self,
        model: Model[Any],
        context: Context,
        listed: Mask | None = None,
        state_of: StateOf | None = None,
    ) -> Marks:
        """Mark every user. Each item that makes someone's list is set in `listed`."""

        def mark(block: slice) -> Marks:
            scores = self.scores(model, block, state_of)
            marks = self.grade(scores, block)
            if listed is not None:
                for user, row in enumerate(scores, block.start):
                    listed[select_best(row, self.allowed, self._hidden(user), self.n)[0]] = True
            return marks

        return Marks.join(context.map_in_waves(mark, self.blocks(), BLOCKS_PER_REPORT))

    def _hidden(self, user: int) -> Indices:
        return self.hidden.columns[self.hidden.span(user)]


def sample(count: int, most: int | None, seed: int = 0) -> Integers:
    """At most so many of 0 … count − 1, rising."""
    if most is None or count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def _take_rows(matrix: SparseRows, rows: Integers) -> tuple[SparseRows, Integers]:
    """Some of a matrix's rows, and the places that their entries had in it."""
    sizes = np.diff(matrix.starts)[rows]
    starts = starts_from(sizes)
    places = np.arange(starts[-1]) + np.repeat(matrix.starts[rows] - starts[:-1], sizes)
    return SparseRows(starts, matrix.columns[places], matrix.values[places]), places
