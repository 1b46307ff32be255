"""The served form of the sampled model: one product of factors, drifts and uncertainties."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from app.data.interactions import History
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats, Indices, Mask
from app.models.bayesian.paths import Paths
from app.models.bayesian.regression import Regression
from app.models.bayesian.tastes import Tastes, taste_from
from app.models.bayesian.trained_rows import TrainedRows
from app.models.bayesian.uncertainty import Uncertainty
from app.models.contract import Explanation, Model, every_item
from app.models.factors.model import Taste


class Belief(NamedTuple):
    """A user's mood is the sum of their trained paths, their own paths, or both."""

    taste: Taste
    noise: float
    doubt: float
    user: int | None
    own_paths: Paths | None = None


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
        return Belief(self.tastes.user_state(user), noises.item(user), doubts.item(user), user)

    def fold_in(self, history: History) -> Belief:
        """A user who only added ratings moves on from their trained state; others start afresh.

        Rare items were shaped by a trained user's ratings, so starting afresh counts those twice.
        """
        if history.user is None:
            noise = self._regress_afresh(history, 1 / self.uncertainty.precision).noise
        else:
            trained = self.user_state(history.user)
            noise = trained.noise
            if (old := self.trained_rows.among(history)) is not None:
                return self._move_on(trained, history, old)
        fit = self._regress_afresh(history, noise)
        return Belief(taste_from(fit.row), noise, fit.doubt, None, fit.paths())

    def _move_on(self, trained: Belief, history: History, old: Mask) -> Belief:
        """The old ratings surprise nobody, yet they limit how far the new ones move the user."""
        hinted = self.tastes.expect(history.items) - self.tastes.expect(history.items[old])
        surprises = history.values - self.score(trained, history.items, history.times)
        fit = self._regress(history, np.where(old, 0, surprises), hinted, trained.noise)
        taste = taste_from(fit.row + np.append(trained.taste.vector, trained.taste.offset))
        return Belief(taste, trained.noise, fit.doubt, trained.user, fit.paths())

    def _regress_afresh(self, history: History, noise: float) -> Regression:
        targets = history.values - self._item_biases(history.items, history.times)
        return self._regress(history, targets, self.tastes.expect(history.items), noise)

    def _regress(
        self, history: History, targets: Floats, prior: Floats, noise: float
    ) -> Regression:
        parts = self.tastes, self.user_paths, self.uncertainty
        return Regression(history, targets, prior, noise, *parts)

    def _item_shifts(self, items: Indices, times: Doubles) -> Floats:
        return self.item_paths.read(items, np.minimum(times, self.present))[0]

    def _item_biases(self, items: Indices, times: Doubles) -> Floats:
        return self.tastes.item_biases[items] + self._item_shifts(items, times)

    def _tastes_at(self, time: float) -> Tastes:
        biases = self._item_biases(every_item(self.n_items), np.full(self.n_items, time))
        return replace(self.tastes, item_biases=biases)

    @cached_property
    def _present_tastes(self) -> Tastes:
        return self._tastes_at(self.present)

    def _is_present(self, time: float) -> bool:
        return time >= self.present or len(self.item_paths.timescales) == 0

    def _moods(self, state: Belief, times: Doubles) -> Floats:
        """As `Paths.read`. A user's own knots include their trained ones."""
        trained = None if state.user is None else self.user_paths.read_one(state.user, times)
        if state.own_paths is None:
            assert trained is not None
            return trained
        moods = state.own_paths.read_one(0, times)
        if trained is not None:
            moods[0] += trained[0]
        return moods

    def _taste_at(self, state: Belief, time: float) -> Taste:
        mood = self._moods(state, np.array([time], np.float64)).item(0)
        return Taste(state.taste.offset + mood, state.taste.vector)

    def score(self, state: Belief, items: Indices, times: Doubles) -> Floats:
        shifts = self._moods(state, times)[0] + self._item_shifts(items, times)
        return self.tastes.score(state.taste, items, times) + shifts

    def score_all(self, state: Belief, time: float) -> Floats:
        tastes = self._present_tastes if self._is_present(time) else self._tastes_at(time)
        return tastes.score_all(self._taste_at(state, time), time)

    def score_pairs(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        shifts = self.user_paths.read(users, times)[0] + self._item_shifts(items, times)
        return self.tastes.score_pairs(users, items, times) + shifts

    def score_block(self, states: Sequence[Belief], times: Doubles) -> Floats:
        if not all(map(self._is_present, times)):
            return super().score_block(states, times)
        return self._present_tastes.score_block(list(map(self._taste_at, states, times)), times)

    def top_n(
        self, state: Belief, time: float, allowed: Mask, hidden: Indices, n: int
    ) -> tuple[Indices, Floats]:
        if not self._is_present(time):
            return super().top_n(state, time, allowed, hidden, n)
        return self._present_tastes.top_n(self._taste_at(state, time), time, allowed, hidden, n)

    def explain(self, state: Belief, history: History, item: int, time: float) -> Explanation:
        """Each item adds its hint, for having been rated, and the surprise in its rating."""
        design = np.append(self.tastes.item_factors[item], np.float32(1))
        plain, hints = self.tastes.prior_parts(history.items)
        bias = self._item_biases(np.array([item], np.uint32), np.array([time], np.float64))
        surprises = self._regress_afresh(history, state.noise).contributions(design)
        return Explanation(float(plain @ design) + bias.item(), hints @ design + surprises)

    def similar(self, items: Indices, time: float) -> Floats:
        return self.tastes.similar(items, time)

    def std(self, state: Belief, items: Indices, times: Doubles) -> Floats:
        moods = self.user_paths.open_variances(self._moods(state, times))
        return self.stretch * self.uncertainty.deviations(state.noise, state.doubt, items, moods)

    def pair_std(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        noises, doubts = self.uncertainty.user_noises[users], self.uncertainty.user_doubts[users]
        moods = self.user_paths.open_variances(self.user_paths.read(users, times))
        return self.stretch * self.uncertainty.deviations(noises, doubts, items, moods)

    def details(self) -> dict[str, JsonValue]:
        return self.findings
