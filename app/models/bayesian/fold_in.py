"""A user's posterior given their history, with the items held at their means.

The ratings are Gaussian given the user's row x: r = b_i(t) + (q_i, 1)·x + drift(t) + noise. The
drift is integrated out, which leaves a ridge regression with correlated errors, solved exactly.
"""

from functools import cached_property

import numpy as np

from app.data.interactions import History
from app.kernels.drifts import sample_path, solve_drifting
from app.kernels.shared.arrays import Doubles, Floats
from app.models.bayesian.noise import USER_SHAPE
from app.models.bayesian.paths import Paths, links_between
from app.models.bayesian.tastes import Tastes
from app.models.bayesian.uncertainty import Uncertainty
from app.models.factors.model import Taste


class Regression:
    """One history's regression for a given noise level of its user, in standard units.

    `targets` are the ratings less the items' biases. Arrays here are in order of time.
    """

    def __init__(
        self,
        history: History,
        targets: Floats,
        noise: float,
        tastes: Tastes,
        drifts: Paths,
        uncertainty: Uncertainty,
    ) -> None:
        self.order = np.argsort(history.times, kind="stable")
        items, self._times = history.items[self.order], history.times[self.order]
        self._drifts, self._unit = drifts, uncertainty.unit
        self.prior = tastes.fold_in(history)
        self._item_noises, self._noise = uncertainty.item_noises[items], noise
        self._noises = noise * self._item_noises + uncertainty.item_doubts[items].astype(np.float64)
        self._links = links_between(self._times, drifts.timescales[:, None])

        columns = np.ones((len(items), len(tastes.covariance) + 1))
        columns[:, :-2] = tastes.item_factors[items]
        expected = columns[:, :-2] @ self.prior.vector + self.prior.offset
        columns[:, -1] = (targets[self.order] - expected) / self._unit
        solved = columns.copy()
        solve_drifting(self._links, drifts.variances / self._unit**2, self._noises, solved)
        self.surprises, self._solved = columns[:, -1], solved[:, :-1]
        products = columns[:, :-1].T @ solved
        self._information = products[:, :-1]
        # Written without the prior's inverse, which need not exist.
        prior = tastes.covariance.astype(np.float64) / self._unit**2
        self.covariance = np.linalg.solve(np.eye(len(prior)) + prior @ self._information, prior)
        self._change = self.covariance @ products[:, -1]
        # What the row leaves unexplained, times the errors' precision.
        self._pulls = solved[:, -1] - self._solved @ self._change

    @property
    def taste(self) -> Taste:
        change = self._unit * self._change
        vector = self.prior.vector + change[:-1].astype(np.float32)
        return Taste(self.prior.offset + change.item(-1), vector)

    @cached_property
    def noise(self) -> float:
        """The user's noise level after one step of MacKay's update from the given one."""
        errors = self._pulls * self._noises
        fitted = float(np.vdot(self.covariance, self._information))
        squares = float(errors @ (errors / self._noises))
        return self._noise * (2 * USER_SHAPE + squares) / (2 * USER_SHAPE + len(errors) - fitted)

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

    def contributions(self, factors: Floats) -> Doubles:
        """What each rating's surprise adds to the score of an item, in the history's order."""
        influences = self._solved @ (self.covariance @ np.append(factors, 1))
        contributions = np.empty(len(influences))
        contributions[self.order] = self._unit * influences * self.surprises
        return contributions
