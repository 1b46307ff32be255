"""Rows that a fit holds out of its own training rows, to make its choices on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.data.interactions import Interactions
from app.kernels.shared.arrays import Doubles
from app.models.blends.members import fit_members
from app.models.context import Context
from app.models.contract import Model
from app.models.registry import Spec

# Two copies of the rows' columns and the matrices derived from them, and sorting them to split.
HOLDOUT_BYTES_PER_ROW = 64


@dataclass(frozen=True)
class InnerSplit:
    """Both parts number users and items as the whole does. `test` may be empty; `train` never."""

    train: Interactions
    test: Interactions

    def fit(self, members: Sequence[Spec], context: Context) -> tuple[Model[Any], ...]:
        """The members, fitted without the test rows. One that holds rows out draws its own."""
        return fit_members(self.train, members, replace(context, split=context.split.inner()))

    def predictions(self, models: Sequence[Model[Any]]) -> Doubles:
        """A column for each model and a row for each test row."""
        rows = self.test.users, self.test.items, self.test.times
        if len(self.test) == 0:
            return np.empty((0, len(models)))
        return np.stack([model.score_pairs(*rows) for model in models], axis=1, dtype=np.float64)


def hold_out(data: Interactions, context: Context) -> InnerSplit:
    """Split the way the model itself will be judged.

    A row whose user or item is left with no other is no test of a member, since the fallback
    answers for strangers. Such rows are trained on instead.
    """
    (held_out,) = context.split.inner().test_masks(data)
    for labels, counts in (data.users, data.user_counts), (data.items, data.item_counts):
        held_out &= (np.bincount(labels[held_out], minlength=len(counts)) < counts)[labels]
    return InnerSplit(data.select(~held_out), data.select(held_out))
