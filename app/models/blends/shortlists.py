"""Judging many weightings of a ranking blend without scoring the catalogue for each.

A blend's best items are nearly always among the best of one of its members. So each user's
shortlist is the union of the members' own lists, and a weighting only has to order that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.data.interactions import SparseRows
from app.kernels.scaling import unit_scale
from app.kernels.selection import select_best
from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.models.context import Context
from app.models.contract import Model
from app.models.judging import BLOCKS_PER_REPORT, Exam

_FROM_EACH_MEMBER = 40
_MOST_PLACES = 320
# The score in a shortlist's unused places: last under any weighting, yet finite when times 0.
_EMPTY = -1e30


@dataclass(frozen=True, eq=False)
class Shortlists:
    scores: Floats  # scaled; members × users × places
    exam: Exam  # whose items are the places

    def ndcg(self, weights: Doubles) -> Doubles:
        """For each user, under these weights."""
        blended = np.tensordot(weights.astype(np.float32), self.scores, axes=1)
        return self.exam.grade(blended, slice(0, len(blended))).ndcg


def _depth(members: int) -> int:
    return min(_FROM_EACH_MEMBER, _MOST_PLACES // members)


def draw_shortlists(models: Sequence[Model[Any]], exam: Exam, context: Context) -> Shortlists:
    depth, n_users = _depth(len(models)), len(exam.users)
    places = min(depth * len(models), len(exam.allowed))
    table = np.full((len(models), n_users, places), _EMPTY, np.float32)
    wanted_places: Indices = np.empty_like(exam.wanted.columns)

    def draw(block: slice) -> None:
        scored = [exam.scores(model, block) for model in models]
        place_of = np.full(len(exam.allowed), places, np.uint32)
        for user, rows in enumerate(zip(*scored, strict=True), block.start):
            hidden, wanted = exam.hidden.columns[exam.hidden.span(user)], exam.wanted.span(user)
            scales = [unit_scale(row) for row in rows]
            lists = [select_best(row, exam.allowed, hidden, depth)[0] for row in rows]
            items = np.unique(np.concatenate(lists))
            for member, (row, scale) in enumerate(zip(rows, scales, strict=True)):
                table[member, user, : len(items)] = scale * row[items]
            place_of[items] = np.arange(len(items))
            wanted_places[wanted] = place_of[exam.wanted.columns[wanted]]
            place_of[items] = places

    context.map_in_waves(draw, exam.blocks(len(models)), BLOCKS_PER_REPORT)
    nothing = SparseRows(np.zeros(n_users + 1, np.int64), wanted_places[:0], exam.wanted.values[:0])
    wanted = replace(exam.wanted, columns=wanted_places)
    return Shortlists(
        table, replace(exam, hidden=nothing, wanted=wanted, allowed=np.ones(places, np.bool_))
    )


def shortlist_bytes(members: int, users: int, n_items: int) -> int:
    """The table, a blend of it, and the blocks of scores from which it is drawn."""
    places = min(_depth(members) * members, n_items)
    return 4 * (members + 1) * users * places + 16 * min(2**23, 128 * members * n_items)
