"""How far a rating may lie from its prediction."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Self

from app.data.storable import storable
from app.kernels.shared.arrays import Floats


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

    @classmethod
    def merged(cls, parts: Sequence[Self], shares: Sequence[float]) -> Self:
        weighted = list(zip(parts, shares, strict=True))
        means: list[Any] = [
            sum(share * getattr(part, field.name) for part, share in weighted)
            for field in fields(cls)
        ]
        return cls(*means)
