"""The held-out rows on which ranking members are judged, set to resemble a live service.

Where rows are held out by time, the cut mostly falls inside a visit, so some users are instead
held out from their last long pause on. And a live list is made anew after each event, so a user's
very next item counts as much as all of theirs together.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from app.data.interactions import Interactions, SparseRows
from app.kernels.shared.arrays import Doubles, Floats, Integers, Mask
from app.models.blends.pauses import LONG_PAUSE
from app.models.context import Context
from app.models.holdout import InnerSplit
from app.models.item_to_item.sequences import latest_first
from app.models.judging import Exam, Marks

# Of a sample of the users, up to this share return from a long pause.
_SAMPLED_USERS = 20_000
_RETURNING_SHARE = 0.1
_MOST_AT_ONCE = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class LiveExam(Exam):
    """Its NDCG is the mean of that for all the wanted items and that for the next one alone."""

    next_places: Integers  # where in `wanted` each user's next item is

    @cached_property
    def _next_only(self) -> Exam:
        places = self.next_places
        wanted = SparseRows(
            np.arange(len(places) + 1), self.wanted.columns[places], self.wanted.values[places]
        )
        return Exam(self.users, self.times, self.hidden, wanted, self.allowed)

    def grade(self, scores: Floats, block: slice) -> Marks:
        marks = super().grade(scores, block)
        return marks._replace(ndcg=(marks.ndcg + self._next_only.grade(scores, block).ndcg) / 2)


def rehearse(data: Interactions, max_users: int, context: Context) -> tuple[InnerSplit, Exam]:
    split = context.split.inner()
    by_time = split.method == "recent" and data.has_times
    (held_out,) = split.test_masks(data)
    if by_time:
        _cut_in_history_order(data, held_out)
        _hold_out_returns(data, held_out, split.seed)
    train, test = data.select(~held_out), data.select(held_out)
    exam = Exam.held_out(train, test, max_users, split.seed)
    if by_time:
        nexts = [latest_first(test.history(user))[-1] for user in exam.users.tolist()]
        plain = {field.name: getattr(exam, field.name) for field in fields(exam)}
        exam = LiveExam(**plain, next_places=exam.wanted.starts[:-1] + np.array(nexts, np.int64))
    return InnerSplit(train, test), exam


def _cut_in_history_order(data: Interactions, held_out: Mask) -> None:
    """Where the cut parts a few rows of one instant, hold out those that arrived last.

    Left to chance, it would hold out rows that a history places before some that it keeps, and so
    reward looking back. Many rows at one instant are a bulk load, whose order means nothing.
    """
    cuts = np.full(data.n_users, np.nan)
    np.fmin.at(cuts, data.users[held_out], data.times[held_out])
    tied = np.flatnonzero(data.times == cuts[data.users])
    tied = tied[np.bincount(data.users[tied])[data.users[tied]] <= _MOST_AT_ONCE]
    by_arrival = tied[np.lexsort((data.arrivals[tied], data.users[tied]))]
    held_out[by_arrival] = held_out[tied[np.lexsort((held_out[tied], data.users[tied]))]]


def _hold_out_returns(data: Interactions, held_out: Mask, seed: int) -> None:
    users = np.random.default_rng(seed).permutation(data.n_users)[:_SAMPLED_USERS]
    wanted = int(_RETURNING_SHARE * len(users))
    for span in map(data.by_user.span, users.tolist()):
        if wanted and (returned := _since_last_long_pause(data.times[span])) is not None:
            held_out[span] = returned
            wanted -= 1


def _since_last_long_pause(times: Doubles) -> Mask | None:
    ordered = np.sort(times)
    before_pauses = ordered[:-1][np.diff(ordered) >= LONG_PAUSE]
    return times > before_pauses[-1] if len(before_pauses) else None
