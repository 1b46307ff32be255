"""One API process: its database, what it holds in memory, and the threads that keep that fresh."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from app.compute.pool import Pool
from app.compute.repeating import Repeating
from app.compute.resources import keep_blas_serial, thread_count
from app.data.scale import ScalePolicy
from app.db.database import Database
from app.db.models import DEFAULT_RANKING_MODEL, unknown_model
from app.db.transaction import Writer
from app.errors import ConflictError, InvalidInputError, UnavailableError
from app.serving.committer import Committer
from app.serving.live_models import LiveModels
from app.serving.mirror import Mirror
from app.serving.stopgap import Stopgap
from app.serving.viewer import LiveModel
from app.serving.warming import warm_feedback
from app.settings import Settings
from app.snapshots.shelf import Shelf

_POLL_SECONDS = 0.2


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.scale = ScalePolicy(settings.scale, settings.like_threshold)
        self.database = Database(settings)
        self.shelf = Shelf(settings.snapshot_dir)
        self.mirror = Mirror(self.database, self.shelf)
        self.models = LiveModels(self.database, self.shelf, self.mirror)
        self.committer = Committer(self.write)
        self.pool = Pool(thread_count(settings.threads))
        self._stopgap = Stopgap(self.mirror, self.scale)
        self._stopping = threading.Event()
        # Apart, so that loading a version never delays the feed.
        self._followers = [
            Repeating(step, _POLL_SECONDS, self._stopping)
            for step in (self.mirror.catch_up, self.models.refresh)
        ]

    def start(self) -> None:
        keep_blas_serial()
        warm_feedback()
        self.mirror.catch_up()
        for follower in self._followers:
            follower.start()

    def stop(self) -> None:
        self._stopping.set()
        for follower in self._followers:
            follower.join()
        self.database.close()

    @contextmanager
    def write(self) -> Iterator[Writer]:
        """A transaction that this process's next answer will reflect."""
        with self.database.write() as writer:
            yield writer
        # The write is durable, so it must be acknowledged whatever happens now.
        with suppress(UnavailableError):
            self.mirror.catch_up()

    async def live(
        self, name: str, revision: int | None = None, *, or_stopgap: bool = True
    ) -> LiveModel:
        """The model to answer with, once this process has caught up to the revision."""
        if revision is not None and revision > self.mirror.revision:
            await asyncio.to_thread(self.mirror.catch_up)
            if revision > self.mirror.revision:
                raise InvalidInputError(
                    f"revision: The latest is {self.mirror.revision}. Give one from a write"
                )
        live = self.models.by_name.get(name)
        return live or await asyncio.to_thread(self._find_slowly, name, or_stopgap)

    def _find_slowly(self, name: str, or_stopgap: bool) -> LiveModel:
        has_stopgap = or_stopgap and name == DEFAULT_RANKING_MODEL
        if not (self.models.loaded and (has_stopgap or self.mirror.stale)):
            self.models.refresh()
        if name not in self.models.by_name:
            raise unknown_model(name)
        if live := self.models.by_name.get(name):
            return live
        if has_stopgap:
            return self._stopgap.current()
        raise ConflictError(
            f"model: {name} has no trained version yet. Send it data and give it a moment, or "
            f"call POST /models/{name}/train?wait=60"
        )
