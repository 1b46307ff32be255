"""The most liked items, which the default /topn lists until it has a version."""

import threading
import time

import numpy as np

from app.data.interactions import Index
from app.data.scale import ScalePolicy
from app.db.models import DEFAULT_RANKING_MODEL
from app.errors import NoDataError
from app.models.context import Context
from app.models.popular import Popular
from app.models.recommender import Lens, Recommender, Rules, train
from app.models.registry import Spec
from app.serving.mirror import Mirror
from app.serving.viewer import LiveModel

# On large data, counting takes at most one part in this many of the time.
_REST_FACTOR = 20
_FREE_SECONDS = 0.05


class Stopgap:
    def __init__(self, mirror: Mirror, scale: ScalePolicy) -> None:
        self._mirror, self._scale = mirror, scale
        self._live: LiveModel | None = None
        self._revision, self._rested_at = -1, 0.0
        self._lock = threading.Lock()

    def current(self) -> LiveModel:
        with self._lock:
            revision, started = self._mirror.revision, time.monotonic()
            if self._live is None or (revision > self._revision and started >= self._rested_at):
                self._live = LiveModel(DEFAULT_RANKING_MODEL, None, self._count(), self._mirror)
                cost = time.monotonic() - started
                self._revision = revision
                self._rested_at = started + _REST_FACTOR * (cost - _FREE_SECONDS)
            return self._live

    def _count(self) -> Recommender:
        feedback = self._mirror.feedback
        rows = feedback.histories.everything()
        try:
            return train(
                Spec(algorithm="popular"), rows, Rules(feedback.types, self._scale), Context()
            )
        except NoDataError:
            nothing, model = np.zeros(0, np.int64), Popular(np.zeros(0, np.float32))
            lens = Lens("ranking", self._scale.for_ratings(model.scores), {})
            return Recommender(lens, model, model, Index(nothing), Index(nothing), nothing)
