"""The range of the ratings, and the rating from which an item counts as liked."""

import numpy as np

from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats, Integers

# A rating this many typical steps from the median is a stray, not the end of the scale.
_STRAY_DISTANCE = 4
# Nothing on a scale of 0 to 10 is a stray, even where most ratings are at its bottom.
_LEAST_STEP = 2.5
_RARE_SHARE = 0.005


@storable
class Scale:
    low: float
    high: float
    threshold: float  # a rating from here up is a like
    best: float  # the top of the scale, strays aside

    def clip(self, rating: float) -> float:
        return self.low if rating < self.low else self.high if rating > self.high else rating

    def clip_all(self, ratings: Floats | Doubles) -> Doubles:
        return np.clip(ratings.astype(np.float64), self.low, self.high)


@storable
class ScalePolicy:
    """What the operator declared; the rest is inferred from the ratings."""

    bounds: tuple[float, float] | None = None
    threshold: float | None = None

    def for_ratings(self, ratings: Floats) -> Scale:
        values, counts = np.unique(ratings, return_counts=True)
        return self.for_histogram(values.astype(np.float64), counts)

    def for_histogram(self, values: Doubles, counts: Integers) -> Scale:
        """`values` are the distinct ratings, rising."""
        if self.bounds is None and len(values):
            low, high = values[0], values[-1]
            worst, best = _usual_range(values, counts)
        else:
            # With nothing to go by, a first rating is read as stars.
            low, high = worst, best = self.bounds or (1, 5)
        threshold = (worst + best) / 2 if self.threshold is None else self.threshold
        return Scale(float(low), float(high), float(threshold), float(best))


def _usual_range(values: Doubles, counts: Integers) -> tuple[float, float]:
    def quantiles(*shares: float) -> Doubles:
        return np.quantile(values, shares, weights=counts, method="inverted_cdf")

    lower, median, upper = quantiles(0.25, 0.5, 0.75)
    step = max(upper - lower, abs(median), _LEAST_STEP)
    usual = np.abs(values - median) <= _STRAY_DISTANCE * step
    values, counts = values[usual], counts[usual]
    worst, best = quantiles(_RARE_SHARE, 1 - _RARE_SHARE)
    # Scales start at 1 or 0 even where nobody rates that low: all 4 and 5 means all liked.
    return min(worst, 1 if best > 1 else 0), best
