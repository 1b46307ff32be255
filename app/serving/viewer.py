"""A live version, and how it sees each user: as trained, folded in afresh, or as a stranger."""

from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np

from app.answers import Scored, Source
from app.data.event_types import EventTypes
from app.data.feedback import NO_FEEDBACK, Feedback, overlay
from app.data.histories import ANY_FEEDBACK, RATINGS_ONLY
from app.data.interactions import History
from app.db.versions import Version
from app.kernels.shared.arrays import Doubles, Floats, Indices, Integers
from app.models.contract import Model
from app.models.recommender import Recommender
from app.serving.kinship import Kinship
from app.serving.mirror import Mirror
from app.serving.shortlist import shortlist

_FOLDED_USERS = 4096
_SHORTLISTS = 64


# The model that scores for a user, the user's state in it, and where that came from.
Stance = tuple[Model[Any], Any, Source]


class LiveModel:
    def __init__(
        self, name: str, version: Version | None, recommender: Recommender, mirror: Mirror
    ) -> None:
        """Without a version, it only offers the fallback."""
        self.name, self.version, self.recommender, self.mirror = name, version, recommender, mirror
        self.shortlist = lru_cache(_SHORTLISTS)(partial(shortlist, recommender))
        self.kinship = lru_cache(1)(partial(Kinship.of, recommender.items))
        self._folded = lru_cache(_FOLDED_USERS)(partial(_fold_in_stored, recommender, mirror))
        self.scope = RATINGS_ONLY if recommender.task == "rating" else ANY_FEEDBACK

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
        changed_at = feedback.histories.changed_at(user, self.scope)
        if self.version is None:
            stance = _stranger(recommender)
        elif len(guest_rows):
            rows = _rows_of(self.mirror, user, guest_rows)
            stance = _fold_in(recommender, recommender.history(rows, feedback.types, user))
        elif changed_at > self.version.revision:
            stance = self._folded(user, changed_at, feedback.types)
        elif (index := recommender.users.find(user)) >= 0:
            stance = recommender.model, recommender.model.user_state(index), "model"
        else:
            stance = _stranger(recommender)
        return Viewer(self, user, guest_rows, *stance)

    def indices_as_trained(self, users: Integers) -> Integers:
        """For each key, the user's index if `viewer` would take them as trained, or else −1."""
        assert self.version is not None
        changed_at = self.mirror.feedback.histories.changed_at_each(users, self.scope)
        indices = self.recommender.users.find_all(users)
        return np.where(changed_at > self.version.revision, -1, indices)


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
        """The scores of any items, including those that the model has never met."""
        live = self.live
        indices = live.recommender.items.find_all(keys)
        met = indices >= 0
        scores = np.zeros(len(keys))
        scores[met] = self._score(indices[met].astype(np.uint32), time)
        if not met.all():
            if live.recommender.task == "rating":
                scores[~met] = self.usual_rating()
            kinship = live.kinship(live.mirror.catalogue.memberships()).narrowed(keys)
            judged, guesses = kinship.spread(self._score(kinship.peer_indices, time))
            places = judged.find_all(keys)
            scores[places >= 0] = guesses[places[places >= 0]]
        return scores

    def _score(self, indices: Indices, time: float) -> Floats:
        if len(indices) == 0:
            return np.zeros(0, np.float32)
        return self.model.score(self.state, indices, np.full(len(indices), time))

    def usual_rating(self) -> float:
        """μ + b_u: this user's rating of an item of which nothing is known."""
        baseline = self.live.recommender.baseline
        if self.source == "fallback":
            return baseline.mean
        if self.source == "fresh" and len((history := self.history()).items):
            return baseline.mean + baseline.fold_in(history)
        index = self.live.recommender.users.find(self.user)
        return baseline.mean + (baseline.user_state(index) if index >= 0 else 0)


def _rows_of(mirror: Mirror, user: int, guest_rows: Feedback) -> Feedback:
    stored = mirror.feedback.histories.of(user)
    return overlay(stored, guest_rows) if len(guest_rows) else stored


def _stranger(recommender: Recommender) -> Stance:
    return recommender.fallback, recommender.stranger, "fallback"


def _fold_in(recommender: Recommender, history: History) -> Stance:
    if len(history.items) == 0:
        return _stranger(recommender)
    return recommender.model, recommender.model.fold_in(history), "fresh"


def _fold_in_stored(
    recommender: Recommender, mirror: Mirror, user: int, _changed_at: int, _types: EventTypes
) -> Stance:
    """The last two arguments only tell a cache when its entry is out of date."""
    rows = mirror.feedback.histories.of(user)
    return _fold_in(recommender, recommender.history(rows, mirror.feedback.types, user))
