"""score_i = Σ_k w_k · s_ki / σ_k, where σ_k is the deviation of member k's scores for this user.

The weights w depend on how long the user has been away at the time of scoring.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pydantic import JsonValue

from app.data.interactions import History
from app.data.storable import storable
from app.kernels.scaling import add_scaled, unit_scale
from app.kernels.selection import select_best
from app.kernels.shared.arrays import Doubles, Floats, Indices, Mask
from app.models.blends.pauses import UNKNOWN, Clock, latest_of
from app.models.blends.weighted import blend_similar
from app.models.contract import Explanation, Model
from app.models.factors.implicit_model import ImplicitAls

# Below this, only the scores themselves can tell a deviation from rounding.
_LEAST_DEVIATION = 1e-5


class Voice(NamedTuple):
    place: int
    member: Model[Any]
    weight: float


class BlendState(NamedTuple):
    states: list[Any]  # one for each member
    latest: float  # the time of the user's latest row


@storable
class ScaledSum(Model[BlendState]):
    members: tuple[Model[Any], ...]
    weights: Doubles  # a row for each of PAUSES, a column for each member
    clock: Clock
    findings: dict[str, JsonValue]

    @cached_property
    def _n_items(self) -> int:
        return self.members[0].n_items

    @property
    def n_items(self) -> int:
        return self._n_items

    @cached_property
    def _voices(self) -> list[list[Voice]]:
        """For each pause, the members that have a say."""
        return [
            [Voice(place, self.members[place], own) for place, own in enumerate(row) if own]
            for row in self.weights.tolist()
        ]

    def user_state(self, user: int) -> BlendState:
        states = [member.user_state(user) for member in self.members]
        return BlendState(states, self.clock.latest.item(user))

    def fold_in(self, history: History) -> BlendState:
        states = [member.fold_in(history) for member in self.members]
        return BlendState(states, latest_of(history.times))

    def score_all(self, state: BlendState, time: float) -> Floats:
        return self._add_up(self._voices[self.clock.pause(state.latest, time)], state, time)

    def _add_up(self, voices: list[Voice], state: BlendState, time: float) -> Floats:
        total = np.zeros(self._n_items, np.float32)
        for place, member, weight in voices:
            add_scaled(total, member.score_all(state.states[place], time), weight)
        return total

    def top_n(
        self, state: BlendState, time: float, allowed: Mask, hidden: Indices, n: int
    ) -> tuple[Indices, Floats]:
        """A factor model is the dearest to score in full, so it goes last and skips most items."""
        voices = self._voices[self.clock.pause(state.latest, time)]
        for place, member, weight in voices:
            if isinstance(member, ImplicitAls):
                taste = state.states[place]
                if (deviation := member.deviation(taste)) > _LEAST_DEVIATION:
                    rest = [voice for voice in voices if voice.place != place]
                    vector = taste.vector * (weight / deviation)
                    others = self._add_up(rest, state, time)
                    return member.top_n_added(vector, others, allowed, hidden, n)
        return select_best(self._add_up(voices, state, time), allowed, hidden, n)

    def score(self, state: BlendState, items: Indices, times: Doubles) -> Floats:
        """Scaling takes every item's score, so the items that share a time share a pass."""
        scores = np.empty(len(items), np.float32)
        distinct, groups = np.unique(times, return_inverse=True)
        for group, time in enumerate(distinct.tolist()):
            scores[groups == group] = self.score_all(state, time)[items[groups == group]]
        return scores

    def explain(self, state: BlendState, history: History, item: int, time: float) -> Explanation:
        base, contributions = 0.0, np.zeros(len(history.items), np.float32)
        for place, member, weight in self._voices[self.clock.pause(state.latest, time)]:
            factor = weight * unit_scale(member.score_all(state.states[place], time))
            part = member.explain(state.states[place], history, item, time)
            base += factor * part.base
            contributions += factor * part.contributions
        return Explanation(base, contributions)

    def similar(self, items: Indices, time: float) -> Floats:
        return blend_similar(self.members, self.weights[UNKNOWN].astype(np.float32), items, time)

    def details(self) -> dict[str, JsonValue]:
        return self.findings
