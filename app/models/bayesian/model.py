"""The served form of the sampled model: one product of factors, drifts and uncertainties."""

from collections.abc import Sequence
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from app.data.interactions import History
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.models.bayesian.fold_in import Regression
from app.models.bayesian.paths import Paths
from app.models.bayesian.tastes import Tastes, hint_shares
from app.models.bayesian.trained_rows import TrainedRows
from app.models.bayesian.uncertainty import Uncertainty
from app.models.contract import Explanation, Model, Spread, every_item
from app.models.factors.model import Taste

COVERAGE = 0.9
HALF_WIDTH = NormalDist().inv_cdf((1 + COVERAGE) / 2)  # in standard deviations
# About this share of a drift's variance is gone at a knot.
_KNOWN_AT_KNOTS = 0.5


class Belief(NamedTuple):
    taste: Taste
    paths: Paths
    owner: int  # the user's place in `paths`
    noise: float
    doubt: float


@storable
class Bayesian(Model[Belief]):
    tastes: Tastes
    user_paths: Paths
    item_paths: Paths
    present: float  # from this time on, items keep the standing that they had
    uncertainty: Uncertainty
    trained_rows: TrainedRows
    findings: dict[str, JsonValue]
    stretch: float = 1.0  # a correction to the spread, where held-out rows gave one

    @property
    def n_items(self) -> int:
        return self.tastes.n_items

    def user_state(self, user: int) -> Belief:
        noises, doubts = self.uncertainty.user_noises, self.uncertainty.user_doubts
        taste = self.tastes.user_state(user)
        return Belief(taste, self.user_paths, user, noises.item(user), doubts.item(user))

    def fold_in(self, history: History) -> Belief:
        if history.user is None:
            noise = self._regress(history, 1 / self.uncertainty.precision).noise
        else:
            noise = self.uncertainty.user_noises.item(history.user)
        fit = self._regress(history, noise)
        doubt = float(np.vdot(fit.covariance, self._item_moments))
        return Belief(self._anchored(fit.taste, history, noise), fit.paths(), 0, noise, doubt)

    def _anchored(self, taste: Taste, history: History, noise: float) -> Taste:
        """For a user who only added ratings, the trained taste plus what those ratings changed.

        Rare items were shaped by this user's older ratings, so the regression counts those twice.
        The error is about the same with and without the new ones, and cancels.
        """
        if history.user is None or (older := self.trained_rows.within(history)) is None:
            return taste
        trained, before = self.tastes.user_state(history.user), self._regress(older, noise).taste
        return Taste(
            trained.offset + taste.offset - before.offset,
            trained.vector + (taste.vector - before.vector),
        )

    def _regress(self, history: History, noise: float) -> Regression:
        standings = self._item_shifts(history.items, history.times)
        targets = history.values - self.tastes.item_biases[history.items] - standings
        return Regression(history, targets, noise, self.tastes, self.user_paths, self.uncertainty)

    @cached_property
    def _item_moments(self) -> Floats:
        design = np.column_stack((self.tastes.item_factors, np.ones(self.n_items, np.float32)))
        return design.T @ design / self.n_items

    def _item_shifts(self, items: Indices, times: Doubles) -> Floats:
        return self.item_paths.read(items, np.minimum(times, self.present))[0]

    @cached_property
    def _present_shifts(self) -> Floats:
        return self._item_shifts(every_item(self.n_items), np.full(self.n_items, self.present))

    def _all_item_shifts(self, time: float) -> Floats:
        if time >= self.present or not len(self.item_paths.timescales):
            return self._present_shifts
        return self._item_shifts(every_item(self.n_items), np.full(self.n_items, time))

    def _moods(self, state: Belief, times: Doubles) -> Floats:
        return state.paths.read(np.full(len(times), state.owner, np.uint32), times)

    def _taste_at(self, state: Belief, time: float) -> Taste:
        mood = self._moods(state, np.array([time], np.float64)).item(0)
        return Taste(state.taste.offset + mood, state.taste.vector)

    def score(self, state: Belief, items: Indices, times: Doubles) -> Floats:
        shifts = self._moods(state, times)[0] + self._item_shifts(items, times)
        return self.tastes.score(state.taste, items, times) + shifts

    def score_all(self, state: Belief, time: float) -> Floats:
        scores = self.tastes.score_all(self._taste_at(state, time), time)
        scores += self._all_item_shifts(time)
        return scores

    def score_pairs(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        shifts = self.user_paths.read(users, times)[0] + self._item_shifts(items, times)
        return self.tastes.score_pairs(users, items, times) + shifts

    def score_block(self, states: Sequence[Belief], times: Doubles) -> Floats:
        moments = times.tolist()
        scores = self.tastes.score_block(list(map(self._taste_at, states, moments)), times)
        for row, time in zip(scores, moments, strict=True):
            row += self._all_item_shifts(time)
        return scores

    def explain(self, state: Belief, history: History, item: int, time: float) -> Explanation:
        """Each item adds its hint, for having been rated, and the surprise in its rating."""
        factors, tastes = self.tastes.item_factors[item], self.tastes
        design = np.append(factors, np.float32(1))
        hinted = hint_shares(np.array([len(history.items)])) * (
            tastes.hints[history.items] @ design
        )
        fit = self._regress(history, state.noise)
        standing = tastes.item_biases[item] + self._item_shifts(
            np.array([item], np.uint32), np.array([time], np.float64)
        )
        base = fit.prior.offset + fit.prior.vector @ factors - hinted.sum() + standing
        return Explanation(base.item(), (hinted + fit.contributions(factors)).astype(np.float32))

    def similar(self, items: Indices, time: float) -> Floats:
        return self.tastes.similar(items, time)

    @cached_property
    def _drift_variance(self) -> float:
        return float(self.user_paths.variances.sum())

    def deviations(
        self, noises: Floats | float, doubts: Floats | float, items: Indices, known: Floats
    ) -> Floats:
        """The standard deviations of ratings by users with these noises, doubts and known drift."""
        own = self.uncertainty
        variances = noises * own.item_noises[items] + own.item_doubts[items] + doubts
        variances += (self._drift_variance - _KNOWN_AT_KNOTS * known) / own.unit**2
        return np.multiply(np.sqrt(variances), self.stretch * own.unit, dtype=np.float32)

    def pair_deviations(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        """The batch form of the spread's `std`, for users as trained."""
        noises, doubts = self.uncertainty.user_noises[users], self.uncertainty.user_doubts[users]
        return self.deviations(noises, doubts, items, self.user_paths.read(users, times)[1])

    def spread(self, state: Belief, items: Indices, times: Doubles) -> Spread:
        std = self.deviations(state.noise, state.doubt, items, self._moods(state, times)[1])
        scores, reach = self.score(state, items, times), HALF_WIDTH * std
        return Spread(std, scores - reach, scores + reach)

    def details(self) -> dict[str, JsonValue]:
        return self.findings
