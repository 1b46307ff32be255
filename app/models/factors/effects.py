"""Biases that depend on time, refitted in closed form between epochs of descent.

Most are shared by a handful of ratings, too few for gradient steps to carry them far.
"""

from collections.abc import Iterable

import numpy as np

from app.kernels.effects import sum_by_slot, take_away
from app.kernels.shared.arrays import Floats
from app.models.descent import Descent
from app.models.factors.timeline import Place

_FIRST_GUESS = 10.0
# The errors are those of rows that the factors have fitted, so they understate a faint term.
_LEAST_PENALTY, _MOST_PENALTY = 0.5, 100.0


class Effect:
    """One term's biases while they are being fitted. Its penalty follows the data unless given."""

    def __init__(self, place: Place, descent: Descent, penalty: float | None = None) -> None:
        self._slots, self._weights = descent.arrange(place.slots), descent.arrange(place.weights)
        self._masses = sum_by_slot(self._slots, self._weights, self._weights, place.size)
        self._adapts = penalty is None
        self.penalty = _FIRST_GUESS if penalty is None else penalty
        self.biases = np.zeros(place.size, np.float32)

    def refit(self, errors: Floats, targets: Floats, noise: float) -> None:
        """Fit the biases to the errors, and take their change out of the errors and the targets."""
        sums = sum_by_slot(self._slots, self._weights, errors, len(self.biases))
        shrinking = 1 / (self._masses + np.float32(self.penalty))
        change = (sums - np.float32(self.penalty) * self.biases) * shrinking
        take_away(self._slots, self._weights, change, errors, targets)
        self.biases += change
        if self._adapts and (spread := float(self.biases @ self.biases)) > 0:
            # MacKay's update: a term that the data does not show is damped out of the way.
            ratio = noise * float(self._masses @ shrinking) / spread
            self.penalty = min(max(ratio, _LEAST_PENALTY), _MOST_PENALTY)


def refit_effects(effects: Iterable[Effect], errors: Floats, targets: Floats) -> None:
    noise = float(errors @ errors) / len(errors)
    for effect in effects:
        effect.refit(errors, targets, noise)
