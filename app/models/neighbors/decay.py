"""Learning how a neighbour's weight f = σ(δ · w · exp(−gap / β) + γ) falls with time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from app.data.timestamps import DAY
from app.kernels.shared.arrays import Doubles, Integers
from app.models.context import Context


class Curve(NamedTuple):
    """All are positive, and are searched by their logarithms."""

    steepness: float  # δ
    lifetime: float  # β, in seconds
    odds: float  # exp(γ)
    damping: float


_LEAST = Curve(steepness=0.01, lifetime=1, odds=1e-6, damping=1e-6)
_MOST = Curve(steepness=1e4, lifetime=1e6 * DAY, odds=100, damping=1e4)
# The loss may have a valley for each time scale in the data, so the search starts twice.
_STARTS = Curve(30, 1000 * DAY, 0.05, 1), Curve(30, DAY, 0.05, 1)
_ITERATIONS = 25
# The pull toward the start, in squared errors of average size. It steadies a fit on few rows.
_PRIOR = 0.2


@dataclass(frozen=True)
class Ballots:
    """Held-out ratings and the votes on each, both less that rating's centre."""

    targets: Doubles
    pairs: Integers  # for each vote, the index of its target
    similarities: Doubles
    gaps: Doubles
    votes: Doubles

    def loss(self, curve: Curve) -> tuple[float, Doubles]:
        """The sum of squared errors, and its gradient by the logarithms of the curve's fields."""
        ages = self.gaps / curve.lifetime
        logits = curve.steepness * self.similarities * np.exp(-ages)
        weights = expit(logits + np.log(curve.odds))
        totals = np.bincount(self.pairs, weights, len(self.targets)) + curve.damping + 1e-20
        scores = np.bincount(self.pairs, weights * self.votes, len(self.targets)) / totals
        errors = scores - self.targets
        pulls = 2 * errors / totals
        slopes = pulls[self.pairs] * (self.votes - scores[self.pairs]) * weights * (1 - weights)
        gradient = Curve(
            steepness=slopes @ logits,
            lifetime=slopes @ (logits * ages),
            odds=slopes.sum(),
            damping=-curve.damping * float(pulls @ scores),
        )
        return float(errors @ errors), np.array(gradient)


def learn_curve(ballots: Ballots, fixed: Mapping[str, float], context: Context) -> Curve:
    """The curve of least error, among those with the `fixed` fields."""
    free = np.array([name not in fixed for name in Curve._fields])
    bounds = np.log([_LEAST, _MOST]).T[free]
    typical_error = float(ballots.targets @ ballots.targets) / max(len(ballots.targets), 1) or 1.0

    def descend(start: Curve) -> tuple[float, Curve]:
        origin = np.log(np.array(start)[free])

        def curve_at(logarithms: Doubles) -> Curve:
            values = np.array(start, np.float64)
            values[free] = np.exp(logarithms)
            return Curve(*values.tolist())

        def objective(logarithms: Doubles) -> tuple[float, Doubles]:
            loss, gradient = ballots.loss(curve_at(logarithms))
            moved = logarithms - origin
            return (
                loss / typical_error + _PRIOR * float(moved @ moved),
                gradient[free] / typical_error + 2 * _PRIOR * moved,
            )

        best = minimize(
            objective, origin, jac=True, bounds=bounds, tol=1e-6, options={"maxiter": _ITERATIONS}
        )
        return float(best.fun), curve_at(best.x)

    starts = list(dict.fromkeys(start._replace(**fixed) for start in _STARTS))
    return min((descend(starts[n]) for n in context.steps(len(starts))), key=lambda end: end[0])[1]
