"""The one cheap split on which a version is validated, or its parameters are tuned."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from app.data.feedback import Feedback, of_user, pair_codes, ratings_in
from app.data.splits import Split
from app.errors import NoDataError
from app.evaluation.sampling import lots, of_some_users, shares_pair
from app.evaluation.scoring import ListJudge, Results, score_ratings
from app.kernels.shared.arrays import Mask
from app.limits import EARLIEST_TIME
from app.models.context import Context
from app.models.contract import Task
from app.models.recommender import Recommender, Rules, TrainingSet, prepare
from app.models.registry import Spec

_FEWEST_USERS, _MOST_USERS = 2_000, 20_000
_MOST_SCORES = 400_000_000  # test users × items, for a ranking model
_TIE_SECONDS = 1e-3


def relevant(rows: Feedback, task: Task) -> Feedback:
    """The rows that a model of this task can learn from."""
    return ratings_in(rows) if task == "rating" else rows


@dataclass(frozen=True)
class Holdout:
    rules: Rules
    rows: Feedback  # all of them, the held-out ones too
    kept: Feedback  # for training
    test: Feedback
    training: TrainingSet
    pairs: Feedback  # the test rows as the model sees them

    @classmethod
    def cut(
        cls, spec: Spec, rows: Feedback, rules: Rules, split: Split, also: Feedback | None = None
    ) -> Self | None:
        """None if that leaves nothing to train or test on. Training is denied `also`'s pairs."""
        usable = relevant(rows, spec.task)
        max_users = _MOST_USERS if spec.task == "rating" else affordable_lists(usable)
        held_out, test = _hold_out(usable, split, max_users)
        if also is not None:
            held_out |= shares_pair(usable, also)
        kept = usable.compress(~held_out)
        try:
            training = prepare(spec, kept, rules)
        except NoDataError:
            # Raises again if it was not the split that left nothing.
            prepare(spec, rows, rules)
            return None
        pairs = training.lens.pairs(test, rules.types)
        return cls(rules, rows, kept, test, training, pairs) if len(pairs) else None

    def lister(self, recommender: Recommender, test: Feedback) -> ListJudge:
        return ListJudge(recommender, test, partial(of_user, self.rows), self.rules.types)

    def score(self, recommender: Recommender, context: Context) -> Results:
        """The metrics of the recommender's own task."""
        if recommender.task == "rating":
            return score_ratings(recommender, self.pairs)
        return self.lister(recommender, self.test).score(self.pairs, context)


def affordable_lists(rows: Feedback) -> int:
    """For how many users the whole catalogue may be ranked."""
    items = max(int(np.count_nonzero(np.bincount(rows["item"]))), 1)
    return min(max(_MOST_SCORES // items, _FEWEST_USERS), _MOST_USERS)


def _hold_out(rows: Feedback, split: Split, max_users: int) -> tuple[Mask, Feedback]:
    """Which rows training must not see, and those of them that are tested. One fold is enough."""
    if len(rows) == 0:
        return np.zeros(0, np.bool_), rows
    # A cut-off in time holds for everyone; otherwise only the tested users give up rows.
    candidates = rows if split.method == "time" else of_some_users(rows, max_users)
    if split.method == "recent":
        candidates = _with_ties_settled(candidates)
    held_out = shares_pair(rows, next(split.divide(candidates))[1])
    return held_out, of_some_users(rows.compress(held_out), max_users)


def _with_ties_settled(rows: Feedback) -> Feedback:
    """Order equal and unknown times by lot, so that the next version holds out the same pairs."""
    settled = rows.copy()
    settled["time"] = np.nan_to_num(rows["time"], nan=EARLIEST_TIME.timestamp() - 1)
    settled["time"] += _TIE_SECONDS * lots(pair_codes(rows))
    return settled
