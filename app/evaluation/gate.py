"""Whether a new version is so clearly worse than the live one that it should not serve.

Both are judged by their copies, on the live version's probe: rows from before the new data
arrived, with the values that they had then, on which neither copy was trained.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from app.data.feedback import select
from app.evaluation.change import Change
from app.evaluation.holdout import relevant
from app.evaluation.metrics import loss
from app.evaluation.probe import Answers, Candidate, Probe
from app.evaluation.swaps import is_mirrored, is_surely_swapped
from app.evaluation.tallies import Difference, Tally
from app.kernels.shared.arrays import Integers
from app.models.context import Context

# "Clearly worse" is beyond chance at this confidence, and by more than a share of the old value.
_CONFIDENCE = 0.998
FEWEST_USERS = 30
_RMSE_MARGIN, _BASELINE_MARGIN = 0.02, 0.03
_NDCG_MARGIN = 0.25
# Popularity is the steadiest witness to junk, but counts only if the model's own lists agree.
_POPULAR_MARGIN, _AGREEING_MARGIN = 0.3, 0.1

_MIRRORED = (
    "The new rows have about as many users per item as the old had items per user, as if the "
    "user and item columns had been swapped."
)
_ADVICE = "Check what was last imported. If it is sound, activate this version by hand."


class _Decline(NamedTuple):
    old: float
    new: float
    users: int

    def __str__(self) -> str:
        return (
            f"from {self.old:.4g} to {self.new:.4g} on the same held-out rows of "
            f"{self.users:,} users, from before the new data arrived."
        )


def judge(candidate: Candidate, live: Probe, context: Context) -> str | None:
    """The reason to hold the candidate's version back, if there is one."""
    change = Change(live, relevant(candidate.holdout.rows, live.lens.task))
    if change.dwarfed:
        return None
    mirrored = not change.superseded and is_mirrored(live, change.arrived)
    if mirrored and is_surely_swapped(live, change.arrived):
        # The old rows may be predicted as well as ever, but lists would fill with ids of users.
        return f"{_MIRRORED} {_ADVICE}"
    outgrown = change.outgrown and not mirrored
    if change.shrunk or (outgrown and _foresees_new_ratings(candidate, change)):
        return None
    answers = candidate.answer(live.rows, live.lens, live.items, context)
    trial = _Trial(live.answers, answers, change, mirrored)
    # Old lists are no standard for data that has outgrown them, but ratings must still make sense.
    reason = (None if outgrown else trial.worse_lists()) or trial.worse_ratings(candidate)
    if reason is None:
        return None
    return f"{reason} {_MIRRORED} {_ADVICE}" if mirrored else f"{reason} {_ADVICE}"


def _foresees_new_ratings(candidate: Candidate, change: Change) -> bool:
    """Honest ratings can be predicted, even after tastes have changed; shuffled ones cannot."""
    test = candidate.holdout.test
    return candidate.foresees(select(test, change.is_new(test)))


class _Trial(NamedTuple):
    old: Answers
    new: Answers
    change: Change
    mirrored: bool

    @property
    def _may_have_drifted(self) -> bool:
        return self.change.moved_on and not self.mirrored

    def worse_ratings(self, candidate: Candidate) -> str | None:
        if self._may_have_drifted and _foresees_new_ratings(candidate, self.change):
            return None
        old, new = self.old, self.new
        if decline := self._decline("rmse", old.errors, new.errors, _RMSE_MARGIN):
            return f"Predictions got worse: RMSE rose {decline}"
        decline = self._decline("rmse", old.baseline, new.baseline, _BASELINE_MARGIN)
        return decline and f"The ratings make less sense: a baseline's RMSE rose {decline}"

    def worse_lists(self) -> str | None:
        old, new = self.old, self.new
        if self._decline("ndcg", old.lists, new.lists, _AGREEING_MARGIN) and (
            decline := self._decline("ndcg", old.popular, new.popular, _POPULAR_MARGIN)
        ):
            return f"Lists got worse, and other items now look popular: their NDCG fell {decline}"
        if self._may_have_drifted:
            return None
        # A user who has been back is rightly shown what follows their newest rows.
        decline = self._decline(
            "ndcg", old.lists, new.lists, _NDCG_MARGIN, [self.change.active_users]
        )
        return decline and f"Lists got worse: NDCG fell {decline}"

    def _decline(
        self,
        metric: str,
        old: Tally | None,
        new: Tally | None,
        margin: float,
        excused: Iterable[Integers] = (),
    ) -> _Decline | None:
        if old is None or new is None:
            return None
        left_out = np.concatenate([self.change.erased_users, *excused])
        users = np.setdiff1d(np.intersect1d(old.users, new.users), left_out)
        if len(users) < FEWEST_USERS:
            return None
        old, new = old.select(np.isin(old.users, users)), new.select(np.isin(new.users, users))
        gap = Difference.between(new, old)
        # The shape of a swap is evidence too, so less is asked of the metric.
        least = margin * old.value / (2 if self.mirrored else 1)
        if loss(metric, gap.value) > max(least, gap.reach(_CONFIDENCE)):
            return _Decline(old.value, new.value, len(users))
        return None
