"""How far a rating may lie from its prediction."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Self

import numpy as np

from app.data.storable import storable
from app.kernels.shared.arrays import Floats, Indices


@storable
class Uncertainty:
    """Variances, in units of `unit` squared: noise_u × noise_i + doubt_u + doubt_i.

    Noise is what no amount of data would remove. Doubt is what is not yet known of the factors.
    """

    unit: float
    precision: float  # of a typical user's rating of a typical item
    user_noises: Floats
    item_noises: Floats
    user_doubts: Floats
    item_doubts: Floats

    def variances(self, noises: Floats | float, items: Indices) -> Floats:
        """Of ratings by users whose rows and moods are known."""
        return noises * self.item_noises[items] + self.item_doubts[items]

    def deviations(
        self, noises: Floats | float, doubts: Floats | float, items: Indices, moods: Floats
    ) -> Floats:
        """Standard deviations in the ratings' units, as are the variances `moods`."""
        return np.sqrt((self.variances(noises, items) + doubts) * self.unit**2 + moods)

    @classmethod
    def merged(cls, parts: Sequence[Self], shares: Sequence[float]) -> Self:
        weighted = list(zip(parts, shares, strict=True))
        means: list[Any] = [
            sum(share * getattr(part, field.name) for part, share in weighted)
            for field in fields(cls)
        ]
        return cls(*means)
