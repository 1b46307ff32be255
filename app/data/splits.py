"""Choosing the pairs to hold out. A pair is never on both sides."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.data.feedback import Feedback, by_pair
from app.data.interactions import Interactions, index_pairs
from app.data.timestamps import Timestamp
from app.errors import InvalidInputError
from app.kernels.shared.arrays import Doubles, Integers, Mask


class Split(BaseModel):
    """How rows are held out. The name of a method alone is enough."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    method: Literal["recent", "random", "last", "time", "kfold"] = Field(
        "recent",
        description="`random` rows; each user's `last` rows, rounded down; `recent`, which is "
        "`last` with rounding and ties left to chance, so that short histories are tested too; "
        "all rows after a `time`; or `kfold`, where every row is tested once.",
    )
    fraction: float = Field(0.1, gt=0, lt=1, description="The share of rows to hold out.")
    cutoff: Timestamp | None = Field(None, description="For `time`, in place of `fraction`.")
    folds: int = Field(5, ge=2, le=20, description="For `kfold`.")
    seed: int = Field(0, ge=0, lt=2**32)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: object) -> object:
        return {"method": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _cutoff_needs_time(self) -> Self:
        if self.cutoff is not None and self.method != "time":
            raise ValueError('A cutoff needs "method": "time"')
        return self

    def inner(self) -> "Split":
        """One split of the same kind, for a model to make choices within its training rows."""
        method = "random" if self.method in ("random", "kfold") else "recent"
        return Split(method=method, seed=(self.seed + 1) % 2**32)

    def test_masks(self, data: Interactions) -> list[Mask]:
        """For each fold, which rows are held out."""
        rng = np.random.default_rng(self.seed)
        match self.method:
            case "random":
                return [_in_arrival_order(rng.random(len(data)), data) < self.fraction]
            case "kfold":
                folds = _in_arrival_order(rng.permutation(len(data)) % self.folds, data)
                return [folds == fold for fold in range(self.folds)]
            case "last":
                # The nudge keeps 0.29 × 100 from rounding down to 28.
                return [_latest(data, data.user_counts * self.fraction + 1e-9, data.arrivals)]
            case "recent":
                quotas = data.user_counts * self.fraction + rng.random(data.n_users)
                return [_latest(data, quotas, rng.integers(2**15, size=len(data), dtype=np.int16))]
            case "time":
                return [data.times > self._cutoff_seconds(data)]

    def divide(self, rows: Feedback) -> Iterator[tuple[Feedback, Feedback]]:
        """Each fold's training and test rows. All the rows of a pair go with its latest."""
        pairs, starts = by_pair(rows)
        sizes = np.diff(starts, append=len(rows))
        for mask in self.test_masks(index_pairs(pairs)[0]):
            held_out = np.repeat(mask, sizes)
            yield rows.compress(~held_out), rows.compress(held_out)

    def _cutoff_seconds(self, data: Interactions) -> float:
        if not data.has_times:
            raise InvalidInputError("A split by time needs timestamps; use `random` or `kfold`")
        if self.cutoff is not None:
            return self.cutoff.timestamp()
        return float(np.nanquantile(data.times, 1 - self.fraction))


def _in_arrival_order(draws: Doubles | Integers, data: Interactions) -> Doubles:
    """Give draw k to the row that arrived k-th, so that a split can be repeated from the file."""
    assigned = np.empty(len(data))
    assigned[np.argsort(data.arrivals)] = draws
    return assigned


def _latest(data: Interactions, quotas: Doubles, ties: Integers) -> Mask:
    """Each user's latest ⌊quota⌋ rows, but never all of them. An unknown time counts as oldest."""
    order = np.lexsort((ties, np.nan_to_num(data.times, nan=-np.inf), data.users))
    held_out = np.minimum(quotas.astype(np.int64), data.user_counts - 1)
    first_held_out = np.repeat(data.by_user.starts[1:] - held_out, data.user_counts)
    mask = np.empty(len(data), np.bool_)
    mask[order] = np.arange(len(data)) >= first_held_out
    return mask
