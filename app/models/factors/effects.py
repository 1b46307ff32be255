"""Biases that depend on time, refitted in closed form between epochs of descent.

Most are shared by a handful of ratings, too few for gradient steps to carry them far.
"""

from collections.abc import Collection

import numpy as np

from app.kernels.effects import sum_by_slot, take_away
from app.kernels.shared.arrays import Floats
from app.models.descent import Descent
from app.models.factors.timeline import Place

_FIRST_GUESS = 20.0
# The errors are those of rows that the factors have fitted, so they understate a faint term.
_LEAST_PENALTY, MOST_PENALTY = 0.5, 100.0


class Effect:
    """One term's biases while they are being fitted. Its penalty follows the data unless given."""

    def __init__(
        self,
        place: Place,
        descent: Descent,
        penalty: float | None = None,
        most: float = MOST_PENALTY,
    ) -> None:
        self._slots, self._weights = descent.arrange(place.slots), descent.arrange(place.weights)
        self._masses = sum_by_slot(self._slots, self._weights, self._weights, place.size)
        self._adapts, self._most = penalty is None, most
        self.penalty = _FIRST_GUESS if penalty is None else penalty
        self.biases = np.zeros(place.size, np.float32)

    @property
    def freedom(self) -> float:
        """The effective number of parameters."""
        return float((self._masses / (self._masses + np.float32(self.penalty))).sum())

    def refit(self, errors: Floats, targets: Floats, noise: float) -> None:
        """Fit the biases to the errors, and take their change out of the errors and the targets."""
        sums = sum_by_slot(self._slots, self._weights, errors, len(self.biases))
        penalty = np.float32(self.penalty)
        change = (sums - penalty * self.biases) / (self._masses + penalty)
        take_away(self._slots, self._weights, change, errors, targets)
        self.biases += change
        if self._adapts and (spread := float(self.biases @ self.biases)) > 0:
            # MacKay's update: a term that the data does not show is damped out of the way.
            ratio = noise * self.freedom / spread
            self.penalty = min(max(ratio, _LEAST_PENALTY), self._most)


def refit_effects(effects: Collection[Effect], errors: Floats, targets: Floats) -> None:
    freedom = sum(effect.freedom for effect in effects)
    noise = float(errors @ errors) / max(len(errors) - freedom, 1)
    for effect in effects:
        effect.refit(errors, targets, noise)
