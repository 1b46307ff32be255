"""What each kind of feedback says about a user's taste, and what it hides from their lists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.data.feedback import RECORD, Feedback
from app.data.scale import Scale
from app.data.timestamps import DAY
from app.kernels import feedback as kernels
from app.kernels.shared.arrays import Floats, Indices, Integers
from app.limits import MAGNITUDE

DISMISS = "dismiss"
# Keys of a model's `event_weights` that are not event types.
RATINGS_WEIGHT, OTHER_WEIGHTS = "rating", "*"


@dataclass(frozen=True)
class EventType:
    name: str
    weight: float = 1
    hide_days: float | None = None  # None hides for good, 0 not at all
    min_value: float = 0


class EventTypes:
    """The rules of all types as arrays, indexed by a feedback record's `type`."""

    def __init__(self, types: Sequence[EventType] = ()) -> None:
        """`types` are in order of their keys, which count from 1."""
        self.types = tuple(types)
        self.keys = {rule.name: key for key, rule in enumerate(types, 1)}
        # The last rule stands for any type that has never been stored.
        self.unlisted = len(types) + 1
        self._rules = [EventType(RATINGS_WEIGHT, min_value=-np.inf), *types, EventType("")]
        self._min_values = np.array([rule.min_value for rule in self._rules], np.float32)
        self._dismisses = np.array([rule.name == DISMISS for rule in self._rules])
        days = [np.inf if rule.hide_days is None else rule.hide_days for rule in self._rules]
        self._dismiss_seconds = np.where(self._dismisses, np.inf, 0.0)
        self._hide_seconds = np.maximum(np.array(days, np.float64) * DAY, self._dismiss_seconds)

    def hidden(
        self, rows: Feedback, now: float, item_index: Integers, *, include_seen: bool = False
    ) -> Indices:
        """The indices of the items that one user's rows keep out of their lists."""
        periods = self._dismiss_seconds if include_seen else self._hide_seconds
        return kernels.hidden_items(rows, periods, self._min_values, now, item_index)

    def liked_pairs(self, rows: Feedback, scale: Scale, overrides: Mapping[str, float]) -> Feedback:
        """One record per pair that shows a liking, whose value is its strength r_ui."""
        pairs = np.empty(len(rows), RECORD)
        count = kernels.sum_likings(
            rows, self._weights(overrides), self._min_values, self._dismisses,
            np.float32(scale.threshold), np.float32(scale.best - scale.threshold),
            np.float32(MAGNITUDE), pairs,
        )  # fmt: skip
        return pairs[:count]

    def _weights(self, overrides: Mapping[str, float]) -> Floats:
        weights = [
            overrides.get(rule.name, overrides.get(OTHER_WEIGHTS, rule.weight))
            for rule in self._rules
        ]
        return np.array(weights, np.float32)
