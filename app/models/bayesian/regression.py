"""A user's posterior given their history, with the items held at their means.

The ratings are Gaussian given the user's row x: r = b_i(t) + (q_i, 1)·x + drift(t) + noise. The
drift is integrated out, which leaves a ridge regression with correlated errors, solved exactly.
"""

import numpy as np

from app.data.interactions import History
from app.kernels.drifts import sample_path, solve_drifting
from app.kernels.shared.arrays import Floats
from app.models.bayesian.noise import USER_SHAPE
from app.models.bayesian.paths import Paths, links_between
from app.models.bayesian.tastes import Tastes
from app.models.bayesian.uncertainty import Uncertainty


class Regression:
    """One history's regression for a given noise level of its user, in standard units.

    `targets` are what the row and the drifts must explain, and `prior` is the row's prior mean.
    Arrays here are in order of time.
    """

    def __init__(
        self,
        history: History,
        targets: Floats,
        prior: Floats,
        noise: float,
        tastes: Tastes,
        drifts: Paths,
        uncertainty: Uncertainty,
    ) -> None:
        self._order = np.argsort(history.times, kind="stable")
        items, self._times = history.items[self._order], history.times[self._order]
        self._drifts, self._unit = drifts, uncertainty.unit
        self._tastes, self._noise = tastes, noise
        self._noises = uncertainty.variances(noise, items).astype(np.float64)
        self._links = links_between(self._times, drifts.timescales[:, None])

        columns = np.ones((len(items), len(tastes.covariance) + 1))
        columns[:, :-2] = tastes.item_factors[items]
        columns[:, -1] = (targets[self._order] - columns[:, :-1] @ prior) / self._unit
        solved = columns.copy()
        solve_drifting(self._links, drifts.variances / self._unit**2, self._noises, solved)
        self._surprises, self._solved = columns[:, -1], solved[:, :-1]
        products = columns[:, :-1].T @ solved
        self._information = products[:, :-1]
        # Written without the prior's inverse, which need not exist.
        before = tastes.covariance.astype(np.float64) / self._unit**2
        self._covariance = np.linalg.solve(np.eye(len(prior)) + before @ self._information, before)
        change = self._covariance @ products[:, -1]
        # What the row leaves unexplained, times the errors' precision.
        self._pulls = solved[:, -1] - self._solved @ change
        self.row = prior + self._unit * change

    @property
    def doubt(self) -> float:
        return float(np.vdot(self._covariance, self._tastes.design_moments))

    @property
    def noise(self) -> float:
        """The user's noise level after one step of MacKay's update from the given one."""
        fitted = float(np.vdot(self._covariance, self._information))
        squares = float(self._pulls @ (self._pulls * self._noises))
        freedom = 2 * USER_SHAPE + len(self._pulls) - fitted
        return self._noise * (2 * USER_SHAPE + squares) / max(freedom, USER_SHAPE)

    def paths(self) -> Paths:
        """The user's own drifts, as the paths of owner 0."""
        timed = int(np.count_nonzero(~np.isnan(self._times)))
        timescales, variances = self._drifts.timescales, self._drifts.variances
        pulls = np.outer(variances / self._unit, self._pulls[:timed]).astype(np.float32).ravel()
        nothing = np.zeros_like(pulls)
        links = self._links[:, :timed].ravel()
        values = sample_path(links, np.float32(1), nothing, pulls, nothing)[0]
        starts = timed * (np.arange(len(timescales))[:, None] + np.arange(2))
        times = np.tile(self._times[:timed], len(timescales))
        return Paths(timescales, variances, starts, times, values)

    def contributions(self, design: Floats) -> Floats:
        """What each rating's surprise adds to design·row, in the history's order."""
        influences = self._solved @ (self._covariance @ design)
        contributions = np.empty(len(influences), np.float32)
        contributions[self._order] = self._unit * influences * self._surprises
        return contributions
