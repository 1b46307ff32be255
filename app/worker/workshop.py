"""What jobs work with. It outlives them, so a retrain reads only the rows that changed."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from app.compute.cluster import crew_at
from app.compute.pool import Pool
from app.compute.resources import free_memory, thread_count
from app.data.feedback import Feedback
from app.data.scale import ScalePolicy
from app.db import leases
from app.db.database import Database
from app.db.transaction import Reader
from app.models.context import Context
from app.models.recommender import Rules
from app.serving.feedback_mirror import FeedbackMirror
from app.settings import Settings
from app.snapshots.shelf import Shelf
from app.worker.running import RunningJob

_IMPORT_POLL_SECONDS = 0.1


class Workshop:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.shelf = Shelf(settings.snapshot_dir)
        self.feedback = FeedbackMirror(self.shelf)
        self._pool = Pool(thread_count(settings.threads))

    @contextmanager
    def settled(self, running: RunningJob) -> Iterator[Reader]:
        """Catch up to a revision at which no import is half stored, and read at that revision."""
        while True:
            with self.database.read() as reader:
                if not leases.import_is_storing(reader):
                    running.revision = reader.state.revision
                    self.feedback.catch_up(reader)
                    yield reader
                    return
            running.report(0)
            time.sleep(_IMPORT_POLL_SECONDS)

    def data(self) -> tuple[Feedback, Rules]:
        scale = ScalePolicy(self.settings.scale, self.settings.like_threshold)
        return self.feedback.flatten().rows, Rules(self.feedback.types, scale)

    def context(self, running: RunningJob) -> Context:
        crew = running.resources.enter_context(closing(crew_at(self.settings.dask_scheduler)))
        return Context(self._pool, running.report, free_memory(), crew)
