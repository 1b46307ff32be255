"""A metric kept user by user, so that two models can be compared on the same users."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Indices, Integers, Mask


@storable
class Tally:
    """The metric is Σ sums / Σ weights, or the square root of that."""

    users: Integers  # keys, rising
    sums: Doubles
    weights: Doubles
    rooted: bool = False

    @classmethod
    def of_rows(cls, users: Integers | Indices, sums: Doubles, weights: Doubles) -> Self:
        keys, groups = np.unique(users, return_inverse=True)
        totals = [np.bincount(groups, column).astype(np.float64) for column in (sums, weights)]
        return cls(keys.astype(np.int64), totals[0], totals[1])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The parts as one. A user who is in several is still one user."""
        joined = cls.of_rows(
            np.concatenate([part.users for part in parts]),
            np.concatenate([part.sums for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )
        return replace(joined, rooted=parts[0].rooted)

    def select(self, mask: Mask) -> Self:
        return replace(
            self, users=self.users[mask], sums=self.sums[mask], weights=self.weights[mask]
        )

    @property
    def _ratio(self) -> float:
        return float(self.sums.sum() / self.weights.sum())

    @property
    def value(self) -> float:
        return self._ratio**0.5 if self.rooted else self._ratio

    @property
    def influences(self) -> Doubles:
        """How far each user pulls the value, to first order."""
        pulls = (self.sums - self._ratio * self.weights) / self.weights.sum()
        return pulls / (2 * self.value) if self.rooted and self.value else pulls


@dataclass(frozen=True)
class Difference:
    """One tally's value less another's.

    The standard error is paired and clustered by user (the delta method): a user's rows rise and
    fall together, so it is users that count as independent draws.
    """

    value: float
    error: float
    users: int

    @classmethod
    def between(cls, first: Tally, second: Tally) -> Self:
        _, groups = np.unique(np.concatenate((first.users, second.users)), return_inverse=True)
        pulls = np.bincount(groups, np.concatenate((first.influences, -second.influences)))
        variance = pulls @ pulls * len(pulls) / max(len(pulls) - 1, 1)
        return cls(first.value - second.value, float(variance**0.5), len(pulls))

    def reach(self, confidence: float) -> float:
        """Half the width of Student's interval, which needs two users or more."""
        return self.error * float(stdtrit(self.users - 1, (1 + confidence) / 2))
