"""Putting the strengths of likings, which may be clicks, plays or money, on one scale."""

import numpy as np

from app.data.storable import storable
from app.kernels.shared.arrays import Floats

# No one pair counts for more than this many average ones, so float32 sums stay meaningful.
_MOST = 1e4


@storable
class StrengthCurve:
    """log(1 + r/ε), or r itself without an ε, in units of its mean over the training rows."""

    epsilon: float | None
    unit: float

    def of(self, strengths: Floats) -> Floats:
        curved = np.minimum(_curve(strengths, self.epsilon), _MOST * self.unit)
        curved /= self.unit
        return curved


def fit_curve(strengths: Floats, epsilon: float | None = 1.0) -> StrengthCurve:
    mean = float(_curve(strengths, epsilon).mean(dtype=np.float64))
    return StrengthCurve(epsilon, max(mean, float(np.finfo(np.float32).tiny)))


def _curve(strengths: Floats, epsilon: float | None) -> Floats:
    return strengths if epsilon is None else np.log1p(strengths / epsilon)
