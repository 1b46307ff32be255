"""A live version, and how it sees each user: as trained, folded in afresh, or as a stranger."""

from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from app.answers import Scored, Source
from app.data.event_types import EventTypes
from app.data.feedback import NO_FEEDBACK, Feedback, overlay
from app.data.histories import ANY_FEEDBACK, RATINGS_ONLY
from app.data.interactions import History
from app.db.versions import Version
from app.kernels.shared.arrays import Doubles, Floats, Integers
from app.models.contract import Model
from app.models.recommender import Recommender
from app.serving.mirror import Mirror
from app.serving.shortlist import shortlist

_FOLDED_USERS = 4096
_SHORTLISTS = 64


class Stance(NamedTuple):
    """The model that scores for a user, and the user's state in it."""

    model: Model[Any]
    state: Any
    source: Source


class LiveModel:
    def __init__(
        self, name: str, version: Version | None, recommender: Recommender, mirror: Mirror
    ) -> None:
        """Without a version, it only offers the fallback."""
        self.name, self.version, self.recommender, self.mirror = name, version, recommender, mirror
        self.shortlist = lru_cache(_SHORTLISTS)(partial(shortlist, recommender))
        self._folded = lru_cache(_FOLDED_USERS)(partial(_fold_in_stored, recommender, mirror))
        self._scope = RATINGS_ONLY if recommender.task == "rating" else ANY_FEEDBACK

    def heading(self) -> Scored:
        heading: Scored = {
            "model": self.name,
            "version": self.version.number if self.version else None,
        }
        if self.mirror.stale:
            heading["stale"] = True
        return heading

    def viewer(self, user: int, guest_rows: Feedback = NO_FEEDBACK) -> "Viewer":
        """`user` is a key, or −1. `guest_rows` follow their stored history."""
        recommender, feedback = self.recommender, self.mirror.feedback
        changed_at = feedback.histories.changed_at(user, self._scope)
        if self.version is None:
            stance = _stranger(recommender)
        elif len(guest_rows):
            rows = _rows_of(self.mirror, user, guest_rows)
            stance = _fold_in(recommender, recommender.history(rows, feedback.types, user))
        elif changed_at > self.version.revision:
            stance = self._folded(user, changed_at, feedback.types)
        elif (index := recommender.users.find(user)) >= 0:
            stance = Stance(recommender.model, recommender.model.user_state(index), "model")
        else:
            stance = _stranger(recommender)
        return Viewer(self, user, guest_rows, *stance)


@dataclass(slots=True)
class Viewer:
    live: LiveModel
    user: int
    guest_rows: Feedback = field(repr=False)
    model: Model[Any]
    state: Any
    source: Source

    def rows(self) -> tuple[Feedback, EventTypes]:
        mirror = self.live.mirror
        return _rows_of(mirror, self.user, self.guest_rows), mirror.feedback.types

    def history(self) -> History:
        return self.live.recommender.history(*self.rows(), self.user)

    def score_keys(self, keys: Integers, time: float) -> Doubles:
        """The scores of any items, including those that the model has never met.

        Such an item gets the mean, over its categories, of this user's scores for their items.
        """
        recommender = self.live.recommender
        scores = self.model.score_all(self.state, time)
        indices = recommender.items.find_all(keys)
        found = np.full(len(keys), self._score_without_item(scores))
        if (indices < 0).any():
            members, categories = self.live.mirror.catalogue.memberships()
            member_indices = recommender.items.find_all(members)
            met = member_indices >= 0
            means = _means(categories[met], scores[member_indices[met]], len(categories))
            told = ~met & ~np.isnan(means[categories])
            by_key = _means(members[told], means[categories[told]], int(keys.max()) + 2)[keys]
            np.copyto(found, by_key, where=(keys >= 0) & ~np.isnan(by_key))
        found[indices >= 0] = scores[indices[indices >= 0]]
        return found

    def _score_without_item(self, scores: Floats) -> float:
        if self.live.recommender.task == "ranking":
            return float(scores.mean()) if len(scores) else 0.0
        return self.usual_rating()

    def usual_rating(self) -> float:
        """μ + b_u: this user's rating of an item of which nothing is known."""
        baseline = self.live.recommender.baseline
        if self.source == "fallback":
            return baseline.mean
        if self.source == "fresh" and len((history := self.history()).items):
            return baseline.mean + baseline.fold_in(history)
        index = self.live.recommender.users.find(self.user)
        return baseline.mean + (baseline.user_state(index) if index >= 0 else 0)


def _means(labels: Integers, values: Floats | Doubles, size: int) -> Doubles:
    """The mean value of each label, NaN where it has none."""
    sums, counts = np.bincount(labels, values, size), np.bincount(labels, minlength=size)
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)


def _rows_of(mirror: Mirror, user: int, guest_rows: Feedback) -> Feedback:
    return overlay(mirror.feedback.histories.of(user) if user >= 0 else NO_FEEDBACK, guest_rows)


def _stranger(recommender: Recommender) -> Stance:
    return Stance(recommender.fallback, recommender.stranger, "fallback")


def _fold_in(recommender: Recommender, history: History) -> Stance:
    if len(history.items) == 0:
        return _stranger(recommender)
    return Stance(recommender.model, recommender.model.fold_in(history), "fresh")


def _fold_in_stored(
    recommender: Recommender, mirror: Mirror, user: int, _changed_at: int, _types: EventTypes
) -> Stance:
    """The last two arguments only tell a cache when its entry is out of date."""
    rows = mirror.feedback.histories.of(user)
    return _fold_in(recommender, recommender.history(rows, mirror.feedback.types, user))
