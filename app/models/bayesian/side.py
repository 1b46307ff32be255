"""The rows of the users, or of the items, and their prior, while they are being sampled.

x_o = trends·(1, log(1 + n_o)) + n_o^−0.4 Σ_j h_j + deviation_o, over the n_o rows j that o met.
Deviations and hints are Gaussian, each with a Wishart precision. The last column is the bias.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg import eigh

from app.compute.pool import Pool
from app.data.interactions import SparseRows
from app.kernels.gibbs import sample_hints, sample_rows
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers
from app.kernels.shared.vectors import zero_factors
from app.models.bayesian.tastes import hint_shares, trend_features

# Each Wishart prior counts for this many rows. Hints are expected to be the tighter by a ratio.
_PRIOR_ROWS, _HINT_PRECISION_RATIO = 24, 2.5
_STIFFNESS_POWER = 0.3
_CARRY = -0.6
# Until the random start is forgotten, overshooting and learning the hints' precision both mislead.
_SETTLING_SWEEPS = 5
_BLOCK_WORK, _MOST_BLOCKS = 16_000, 256
_ROW_WORK = 16  # in ratings


def usual_variance(width: int) -> float:
    """Of a factor, such that p·q explains about a quarter of the variance at any width."""
    return 0.5 / width**0.5


def _draw_wishart(scatter: Doubles, freedom: int, rng: np.random.Generator) -> Doubles:
    """A precision whose mean is freedom × scatter⁻¹, by Bartlett's decomposition."""
    size = len(scatter)
    bartlett = np.tril(rng.standard_normal((size, size)), -1)
    np.fill_diagonal(bartlett, np.sqrt(rng.chisquare(freedom - np.arange(size))))
    root = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
    return root @ root.T


def _blocks(starts: Integers) -> list[slice]:
    """Ranges of rows of about equal work, fixed by the data so that threads change nothing."""
    work = starts + _ROW_WORK * np.arange(len(starts))
    marks = np.linspace(0, work[-1], min(work[-1] // _BLOCK_WORK + 1, _MOST_BLOCKS) + 1)
    return [slice(*ends) for ends in pairwise(np.unique(np.searchsorted(work, marks)).tolist())]


class Side:
    """`own` lists the ratings by this side and `met` by the other.

    `places` finds those of `own` among the residuals, unless they are in that order already.
    """

    def __init__(
        self,
        own: SparseRows,
        met: SparseRows,
        places: Indices | None,
        start: Floats,
        rng: np.random.Generator,
        *,
        hinted: bool,
    ) -> None:
        self.counts = np.diff(own.starts)
        self.rows, self._deviations = start, start.copy()
        width = start.shape[1]
        self.hints = np.zeros((len(met.starts) - 1, width), np.float32)
        self.trends = np.zeros((2, width), np.float32)
        self.covariance = np.eye(width, dtype=np.float32)
        # For each row, the variance that its uncertainty adds to a typical prediction.
        self.doubts = np.zeros(len(start), np.float32)

        self._own, self._met, self._places, self._rng = own, met, places, rng
        self._hinted, self._sweeps = hinted, 0
        self._root = np.eye(width, dtype=np.float32)  # rootᵀ root = covariance
        self._shares, self._features = hint_shares(self.counts), trend_features(self.counts)
        self._trend_covariance = np.linalg.inv(
            np.matmul(self._features.T, self._features, dtype=np.float64) + np.eye(2)
        )
        # Meeting what everyone meets says less about a row than meeting something rare.
        met_counts = np.diff(met.starts)
        stiffness = (met_counts + 1) ** _STIFFNESS_POWER
        self._stiffness = (stiffness / np.average(stiffness, weights=met_counts)).astype(np.float32)
        blocks = _blocks(own.starts)
        self._blocks = list(zip(blocks, rng.spawn(len(blocks)), strict=True))

    def draw_prior(self) -> None:
        """Redraw the precisions, hints and trends, given the rows. `draw_rows` must follow."""
        count, width = self.rows.shape
        scatter = _PRIOR_ROWS * usual_variance(width) * np.eye(width)
        scatter += self._deviations.T @ self._deviations + self.trends.T @ self.trends
        precision = _draw_wishart(
            scatter, _PRIOR_ROWS + width + count + len(self.trends), self._rng
        )
        # In this basis deviations are N(0, I), and the hints' coordinates are independent.
        penalties, root = eigh(self._draw_hint_precision(precision), precision)
        whiten = (precision @ root).astype(np.float32)
        self._root = root.T.astype(np.float32)
        self.covariance = self._root.T @ self._root
        self._deviations = np.matmul(self._deviations, whiten, out=zero_factors(count, width))
        if self._hinted:
            hints = self.hints @ whiten
            sample_hints(
                self._met.starts, self._met.columns, self._shares, self._deviations, hints,
                penalties.astype(np.float32), self._stiffness,
                self._rng.standard_normal(hints.shape, np.float32), self._carry,
            )  # fmt: skip
            self.hints = hints @ self._root
        self._draw_trends(self.trends @ whiten)

    def _draw_hint_precision(self, precision: Doubles) -> Doubles:
        """Its prior is centred on a multiple of the deviations', where it stays at first."""
        expected = _HINT_PRECISION_RATIO * precision
        if not self._hinted or self._sweeps <= _SETTLING_SWEEPS:
            return expected
        belief = len(precision) + _PRIOR_ROWS
        scatter = (self.hints.T * self._stiffness) @ self.hints + belief * np.linalg.inv(expected)
        return _draw_wishart(scatter, len(self.hints) + belief, self._rng)

    def _draw_trends(self, whitened: Floats) -> None:
        change = self._trend_covariance @ (self._features.T @ self._deviations - whitened)
        change += np.linalg.cholesky(self._trend_covariance) @ self._rng.normal(size=change.shape)
        self._deviations -= self._features @ change.astype(np.float32)
        self.trends += change @ self._root

    @property
    def _carry(self) -> np.float32:
        return np.float32(_CARRY if self._sweeps >= _SETTLING_SWEEPS else 0)

    def draw_rows(self, other: "Side", residuals: Floats, weights: Floats, pool: Pool) -> None:
        """Redraw every row given the other side's, and keep the residuals true."""
        design = other.rows.copy()
        design[:, -1] = 1
        moments = (design.T * (other.counts / len(residuals)).astype(np.float32)) @ design
        # Where the typical row's posterior is diagonal, one coordinate at a time loses little.
        spectrum, rotation = np.linalg.eigh(self._root @ moments @ self._root.T)
        basis = rotation.T @ self._root
        design = np.matmul(design, basis.T, out=zero_factors(*design.shape))

        def draw(task: tuple[slice, np.random.Generator]) -> None:
            block, rng = task
            before = self._deviations[block] @ rotation
            after = before.copy()
            starts = self._own.starts[block.start : block.stop + 1]
            span = slice(starts[0], starts[-1])
            # Gathered in one go, so that the waits for memory overlap.
            places = span if self._places is None else self._places[span].astype(np.intp)
            errors = residuals[places]
            variances = sample_rows(
                starts - starts[0], self._own.columns[span], errors, weights[places],
                design, after, rng.standard_normal(after.shape, np.float32), self._carry,
            )  # fmt: skip
            residuals[places] = errors
            self.doubts[block] = variances @ np.maximum(spectrum, 0)
            self.rows[block] += (after - before) @ basis
            self._deviations[block] = after @ basis

        pool.map(draw, self._blocks)
        self._sweeps += 1
