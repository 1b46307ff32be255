"""Noticing, during a fit, that the factors are learning noise.

Penalties that suit the usual ratings are too weak for much noisier ones. So a few rows sit out
the first epochs. If their errors run against p_u·q_i, so that a shrunken product would predict
them better, the penalties rise.
"""

import numpy as np

from app.kernels.shared.arrays import Floats

_SHARE_OF_ROWS, _MOST_ROWS = 0.02, 10_000
_SHARE_OF_EPOCHS = 0.6
_STANDARD_ERRORS = 1
# A mean squared product far below this, on targets of variance 1, is too faint to do harm.
_FAINT = 0.003
_LARGEST_RISE = 2


class OverfitCheck:
    def __init__(self, rows: int, epochs: int, wanted: bool, rng: np.random.Generator) -> None:
        size = min(int(rows * _SHARE_OF_ROWS), _MOST_ROWS)
        self.epochs = int(epochs * _SHARE_OF_EPOCHS) if wanted and size else 0
        self.rows = np.unique(rng.integers(rows, size=size if self.epochs else 0))


def penalty_rise(errors: Floats, products: Floats) -> float:
    """The inverse of the best scale for the products, as far as that is clearly below 1."""
    agreement = errors * products
    doubt = _STANDARD_ERRORS * float(agreement @ agreement) ** 0.5
    scale = 1 + (float(agreement.sum()) + doubt) / float(products @ products + _FAINT * len(errors))
    return 1 / min(max(scale, 1 / _LARGEST_RISE), 1)
