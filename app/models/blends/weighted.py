"""Scoring for every blend of the form offset + Σ α_k · score_k."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import JsonValue

from app.data.interactions import History
from app.data.storable import storable
from app.kernels.shared.arrays import Doubles, Floats, Indices
from app.models.contract import Explanation, Model

States = tuple[Any, ...]  # one for each member


@storable
class WeightedSum(Model[States]):
    members: tuple[Model[Any], ...]
    weights: Floats
    offset: float
    findings: dict[str, JsonValue]  # shown as the details

    @property
    def n_items(self) -> int:
        return self.members[0].n_items

    def user_state(self, user: int) -> States:
        return tuple(member.user_state(user) for member in self.members)

    def fold_in(self, history: History) -> States:
        return tuple(member.fold_in(history) for member in self.members)

    def score(self, state: States, items: Indices, times: Doubles) -> Floats:
        return self.combine(member.score(own, items, times) for member, own in self.paired(state))

    def score_all(self, state: States, time: float) -> Floats:
        return self.combine(member.score_all(own, time) for member, own in self.paired(state))

    def score_pairs(self, users: Indices, items: Indices, times: Doubles) -> Floats:
        return self.combine(member.score_pairs(users, items, times) for member in self.members)

    def score_block(self, states: Sequence[States], times: Doubles) -> Floats:
        by_member = self.paired(tuple(zip(*states, strict=True)))
        return self.combine(member.score_block(own, times) for member, own in by_member)

    def paired(self, state: States) -> Iterator[tuple[Model[Any], Any]]:
        return zip(self.members, state, strict=True)

    def combine(self, scores: Iterable[Floats]) -> Floats:
        """The blend's scores from its members'."""
        terms = (weight * own for weight, own in zip(self.weights, scores, strict=True))
        total: Floats = next(terms) + self.offset
        for term in terms:
            total += term
        return total

    def member_histories(self, state: States, history: History) -> Iterable[History]:
        """The history as each member sees it."""
        return [history] * len(self.members)

    def explain(self, state: States, history: History, item: int, time: float) -> Explanation:
        seen = zip(self.paired(state), self.member_histories(state, history), strict=True)
        parts = [member.explain(own, past, item, time) for (member, own), past in seen]
        bases, contributions = zip(*parts, strict=True)
        base = self.offset + float(self.weights @ np.array(bases))
        return Explanation(base, self.weights @ np.stack(contributions))

    def similar(self, items: Indices, time: float) -> Floats:
        return blend_similar(self.members, self.weights, items, time)

    def std(self, state: States, items: Indices, times: Doubles) -> Floats | None:
        return _mean_of_known(member.std(own, items, times) for member, own in self.paired(state))

    def pair_std(self, users: Indices, items: Indices, times: Doubles) -> Floats | None:
        return _mean_of_known(member.pair_std(users, items, times) for member in self.members)

    def details(self) -> dict[str, JsonValue]:
        return self.findings


def _mean_of_known(deviations: Iterable[Floats | None]) -> Floats | None:
    known = [own for own in deviations if own is not None]
    return np.mean(known, axis=0) if known else None


def blend_similar(
    members: Sequence[Model[Any]], weights: Floats, items: Indices, time: float
) -> Floats:
    """Members measure likeness in units of their own, so each is scaled to a largest of 1."""
    total = np.zeros(members[0].n_items, np.float32)
    for member, weight in zip(members, weights.tolist(), strict=True):
        # A negative weight corrects other members' scores; it does not make like items unlike.
        if weight > 0:
            likeness = member.similar(items, time)
            if largest := float(np.abs(np.delete(likeness, items)).max(initial=0)):
                total += likeness / largest * weight
    return total
