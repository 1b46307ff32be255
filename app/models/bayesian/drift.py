"""Biases that wander in time, while they are being sampled."""

from dataclasses import dataclass

import numpy as np

from app.data.interactions import Interactions, starts_from
from app.data.timestamps import DAY
from app.kernels.drifts import sample_path, subtract_by_knot, sum_by_knot
from app.kernels.grouping import count_labels, sort_by_label
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers
from app.models.bayesian.paths import Paths, links_between

# A user's mood over one page of items, a visit, a day and a season; an item's standing over a year.
USER_TIMESCALES = (30, 900, DAY, 180 * DAY)
ITEM_TIMESCALES = (365 * DAY,)
_KNOTS_PER_TIMESCALE = 8
# With fewer close rows a path is only noise, and with fewer distant ones only the bias again.
_LEAST_SHARE = 0.02
_FIRST_VARIANCE = 0.005
_PRIOR_SQUARES, _RESCALING_PENALTY = 0.002, 10


@dataclass(frozen=True)
class Knots:
    """Where the paths of one timescale are held. Rows close in time share a knot."""

    timescale: float
    of_rows: Indices  # a row without a time points past the last knot
    starts: Integers
    times: Doubles
    links: Floats


def user_knots(data: Interactions) -> list[Knots]:
    return _place_knots(data.users, data.n_users, data.times, USER_TIMESCALES)


def item_knots(data: Interactions) -> list[Knots]:
    return _place_knots(data.items, data.n_items, data.times, ITEM_TIMESCALES)


def _place_knots(
    owners: Indices, n_owners: int, times: Doubles, timescales: tuple[int, ...]
) -> list[Knots]:
    """Knots for each of the timescales on which these rows could show a movement."""
    dated = np.flatnonzero(~np.isnan(times))
    order = dated[np.argsort(times[dated])]
    # Far quicker than one sort by both keys.
    labels = owners[order]
    order = order[sort_by_label(labels, starts_from(count_labels(labels, n_owners)))]
    rows, owners, times = len(owners), owners[order], times[order]
    same_owner = np.diff(owners, prepend=-1) == 0
    gaps = np.diff(times, prepend=np.nan)[same_owner]
    ages = times - times[np.searchsorted(owners, np.arange(n_owners, dtype=np.uint32))[owners]]
    placed = []
    for timescale in timescales:
        if min((gaps < timescale).sum(), (ages > timescale / 2).sum()) <= _LEAST_SHARE * rows:
            continue
        cells = np.floor(times * (_KNOTS_PER_TIMESCALE / timescale))
        opens = ~same_owner | (np.diff(cells, prepend=np.nan) != 0)
        firsts = np.flatnonzero(opens)
        of_rows = np.full(rows, len(firsts), np.uint32)
        of_rows[order] = np.cumsum(opens) - 1
        centres = np.add.reduceat(times, firsts) / np.diff(firsts, append=len(times))
        starts = np.searchsorted(owners[firsts], np.arange(n_owners + 1, dtype=np.uint32))
        links = links_between(centres, timescale) * same_owner[firsts]
        placed.append(Knots(timescale, of_rows, starts, centres, links))
    return placed


class Drift:
    """Every owner's path on one timescale, and the variance that they share."""

    def __init__(self, knots: Knots) -> None:
        self.knots, self.variance = knots, _FIRST_VARIANCE
        # The spare last value stays 0, for rows without a time.
        self.values = np.zeros(len(knots.times) + 1, np.float32)
        self._expected, self._total = self.values[:-1], np.zeros(len(knots.times), np.float32)
        self._total_variance, self._recorded = 0.0, 0

    def draw(self, residuals: Floats, weights: Floats, rng: np.random.Generator) -> None:
        """Redraw the paths and their variance, and keep the residuals true."""
        links, old = self.knots.links, self.values
        masses, pulls = sum_by_knot(self.knots.of_rows, residuals, weights, len(old))[:, :-1]
        pulls += masses * old[:-1]
        normals = rng.standard_normal(len(links), np.float32)
        self._expected, path = sample_path(links, np.float32(self.variance), masses, pulls, normals)

        steps = path.copy()
        steps[1:] -= links[1:] * path[:-1]
        squares = float(steps @ (steps / (1 - links * links)))
        self.variance = (_PRIOR_SQUARES + squares) / rng.chisquare(len(path) + 1)
        # Knots with few rows pin that variance to its last value. Redrawing the scale of all the
        # paths, given their shapes, frees it (Yu and Meng, 2011).
        precision = float(masses @ (path * path)) + _RESCALING_PENALTY * self.variance
        scale = rng.normal(float(pulls @ path) / precision, precision**-0.5)
        self.variance *= scale**2
        self.values = np.append(scale * path, np.float32(0))
        subtract_by_knot(self.knots.of_rows, self.values - old, residuals)

    def record(self) -> None:
        self._total += self._expected
        self._total_variance += self.variance
        self._recorded += 1

    def average(self, unit: float) -> Paths:
        """The mean of what was recorded, in the ratings' units."""
        return Paths(
            np.array([self.knots.timescale], np.float64),
            np.array([unit**2 * self._total_variance / self._recorded]),
            self.knots.starts[None],
            self.knots.times,
            self._total * (unit / self._recorded),
        )
